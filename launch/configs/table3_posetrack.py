"""The paper's Table 3 on PoseTrack: scale, depth and width.

posecast sweep --config=table3_posetrack --data=SOMOF --config.data.extra=ALPHAPOSE --fps=25 --workdir=DIR
"""

from ml_collections import ConfigDict

from . import _sweeps, paper_posetrack


def get_config() -> ConfigDict:
    return _sweeps.sizes(paper_posetrack.get_config())
