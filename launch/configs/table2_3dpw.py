"""The paper's Table 2 on 3DPW: its tricks, added one at a time.

posecast sweep --config=table2_3dpw --data=SOMOF --config.data.pretrain=AMASS --body_model=SMPLH --workdir=DIR
"""

from ml_collections import ConfigDict

from . import _sweeps, paper_3dpw


def get_config() -> ConfigDict:
    return _sweeps.cumulative_tricks(paper_3dpw.get_config(), skipped=_sweeps.ONLY_2D)
