import dataclasses
import importlib.metadata
import os
from pathlib import Path

import pytest

# Set before JAX is imported, and inherited by the commands that tests start.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "jax"))
# Tests spend most of their time compiling programs that run once. Later XLAs abort on the second flag.
QUICK_COMPILING = "--xla_backend_optimization_level=0"
if importlib.metadata.version("jaxlib").startswith("0.10."):
    QUICK_COMPILING += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_COMPILING)

SHARED_DATA = Path(os.environ.get("POSECAST_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SOMOF_DATA = Path(os.environ.get("POSECAST_SOMOF", Path.home() / ".cache" / "somof"))


@dataclasses.dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether the command stopped with status 2 and one last line that holds all these words."""
        last = self.err.strip().splitlines()[-1]
        return self.status == 2 and last.startswith("posecast: ") and all(str(w) in last for w in words)


@pytest.fixture
def posecast(capsys):
    """Runs a command line in this process."""
    from posecast.launch.main import main

    def run(*argv):
        capsys.readouterr()
        status = main([str(word) for word in argv])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("real recordings are not part of the project; set POSECAST_TEST_DATA to their folder")
    return SHARED_DATA


@pytest.fixture(scope="session")
def somof_data():
    if not (SOMOF_DATA / "3dpw_valid_out.json").exists():
        pytest.skip("SoMoF may not be passed on; set POSECAST_SOMOF to a folder with its validation files")
    return SOMOF_DATA
