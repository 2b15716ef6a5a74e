"""A random search of the paper's completion weights and length scale, by cross-validation on a label table.

    posecast sweep --config=sweep_completion --data=labels.csv --workdir=search

It takes seconds on a small table. Every weight is fixed, so `complete` runs the winner as it was scored.
"""

from ml_collections import ConfigDict

from . import paper


def get_config() -> ConfigDict:
    config = paper.get_config()
    config.kind = "sweep"
    config.method = "completion"
    config.weights.update(
        head_rank=0.01, body_rank=0.01, head_fit=1.0, body_fit=1.0, coupling=0.1, features=1.0
    )
    # What `complete` takes as flags of these names.
    config.table = ConfigDict({"angles": "", "sectors": 8, "sector_start": 0.0, "features": ""})
    space = (
        ("length_scale", (10.0, 30.0, 100.0, 300.0)),
        ("weights.head_rank", (0.01, 0.03, 0.1)),
        ("weights.body_rank", (0.01, 0.03, 0.1)),
        ("weights.coupling", (0.03, 0.3, 1.0)),
        ("weights.features", (0.3, 1.0, 3.0)),
    )
    config.search = ConfigDict({"strategy": "random", "count": 16, "seed": 0, "chunk": 8, "space": space})
    return config
