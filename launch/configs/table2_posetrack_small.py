"""Table 2 in 2D by cross-validation, at a size for two cores. Its figures are in docs/results.md.

posecast sweep --config=table2_posetrack_small --data=SOMOF --workdir=DIR
"""

from ml_collections import ConfigDict

from . import _sweeps, paper_posetrack


def get_config() -> ConfigDict:
    config = _sweeps.shrink(paper_posetrack.get_config())
    config.data.update(split="valid", folds=5)
    # The validation split has one window of each video, so there is nothing to extend.
    return _sweeps.cumulative_tricks(config, skipped=(*_sweeps.ONLY_3D, "Data extension"))
