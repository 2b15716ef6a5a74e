"""The shipped 2D model, from simulated video of 3D motion. docs/model-card.md gives its time and scores.

posecast train --config=pretrained_2d --data=MOCAP --workdir=DIR
"""

from ml_collections import ConfigDict

from . import recordings


def get_config() -> ConfigDict:
    config = recordings.get_config()
    config.members = ({}, {})
    config.data.update(benchmark="posetrack", balance=0.3)
    config.model.update(hidden=128, blocks=4, visibility="predict", boundary=True)
    config.augment.update(camera=True, speed=(0.8, 1.8), drift=0.0, damage=0.25)
    config.train.update(loss="distance", steps=15_000, log_every=500, save_every=5000)
    return config
