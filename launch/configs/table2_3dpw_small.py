"""Table 2 in 3D without SoMoF's training poses, at a size for two cores. Its figures are in docs/results.md.

posecast sweep --config=table2_3dpw_small --data=MOCAP --config.data.valid=SOMOF --workdir=DIR
"""

from ml_collections import ConfigDict

from . import _sweeps, paper_3dpw


def get_config() -> ConfigDict:
    config = _sweeps.shrink(paper_3dpw.get_config())
    config.train.steps = 6000
    # Studio recordings face along the room, and 3DPW's people face any way.
    config.augment.heading = True
    return _sweeps.cumulative_tricks(config, skipped=_sweeps.ONLY_2D)
