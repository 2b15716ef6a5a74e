"""Completion as in Tan, Tax and Hung (2018): an RBF GP for each stream, and weights by Bayesian optimisation.

    posecast evaluate --task=salsa --data=DIR --config=paper

That prints the paper's Table 1 in a few minutes. The scores are in docs/results-completion.md.
"""

from ml_collections import ConfigDict

from . import default


def get_config() -> ConfigDict:
    config = default.get_config()
    config.kernel = "rbf"
    config.evidence = False
    config.weak_start = True
    config.tuner = "bayes"
    config.components = 128  # The paper's HOG features need 100 for 90% of their variance.
    return config
