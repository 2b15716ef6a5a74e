"""A small forecaster in well under a minute, to try the pipeline on any skeleton.

posecast train --config=quick_3d --data=PATH --workdir=DIR
"""

from ml_collections import ConfigDict

from . import recordings


def get_config() -> ConfigDict:
    config = recordings.get_config()
    config.model.update(hidden=48, blocks=1)
    config.train.update(batch=32, steps=600, save_every=200)
    return config
