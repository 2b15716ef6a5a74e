"""The shipped 3D model. docs/model-card.md gives its data, time and scores.

posecast train --config=pretrained_3d --data=MOCAP --workdir=DIR
"""

from ml_collections import ConfigDict

from . import recordings


def get_config() -> ConfigDict:
    config = recordings.get_config()
    wider = {"model.hidden": 128, "model.blocks": 4}
    config.members = (wider, wider, {})
    config.augment.omit = ("head",)
    config.train.update(steps=20_000, log_every=500, save_every=5000)
    return config
