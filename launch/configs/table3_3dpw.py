"""The paper's Table 3 on 3DPW: scale, depth and width.

posecast sweep --config=table3_3dpw --data=SOMOF --config.data.pretrain=AMASS --body_model=SMPLH --workdir=DIR
"""

from ml_collections import ConfigDict

from . import _sweeps, paper_3dpw


def get_config() -> ConfigDict:
    return _sweeps.sizes(paper_3dpw.get_config())
