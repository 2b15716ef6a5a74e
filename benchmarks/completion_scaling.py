"""Time and peak memory of `posecast complete` on one synthetic person at 30 fps, 5% labelled.

    python benchmarks/completion_scaling.py [FRAMES ...]

Each length runs in a new process with an empty compilation cache, and then again with the cache filled.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from posecast.common.progress import print_table
from posecast.completion.synthetic import synthetic_conversation


def measure(folder):
    """Wall seconds, processor seconds and peak megabytes."""
    command = [
        sys.executable,
        "-m",
        "posecast.launch.complete",
        folder / "labels.csv",
        "--out",
        folder / "out.csv",
    ]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env={**os.environ, "JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("posecast complete failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def main(lengths):
    rows = []
    for frames in lengths:
        with tempfile.TemporaryDirectory() as name:
            synthetic_conversation(1, frames, 0.05, step=1 / 30)[0].to_csv(
                Path(name, "labels.csv"), index=False
            )
            rows += [[frames, cache, *measure(Path(name))] for cache in ("empty", "filled")]
    print_table(["frames", "cache", "wall s", "processor s", "peak MB"], rows, digits=1)


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [10_800, 108_000])
