"""A short, gentle run from the shipped weights, or from those of `--init`.

posecast train --config=finetune --data=PATH --workdir=DIR
"""

from ml_collections import ConfigDict

from . import recordings


def get_config() -> ConfigDict:
    config = recordings.get_config()
    config.init = "pretrained"
    config.train.update(batch=64, steps=500, learning_rate=5e-4, weight_decay=0.0, save_every=250)
    return config
