"""The paper's Table 2 on PoseTrack: its tricks, added one at a time.

posecast sweep --config=table2_posetrack --data=SOMOF --config.data.extra=ALPHAPOSE --fps=25 --workdir=DIR
"""

from ml_collections import ConfigDict

from . import _sweeps, paper_posetrack


def get_config() -> ConfigDict:
    return _sweeps.cumulative_tricks(paper_posetrack.get_config(), skipped=_sweeps.ONLY_3D)
