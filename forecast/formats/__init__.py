"""Recordings on disk: every format is read into `Tracks`."""

from pathlib import Path

from ...common.outputs import PathLike
from ..tracks import Tracks
from . import npz


def read_tracks(
    path: PathLike, *, fps: float | None = None, units: str | None = None, up: str | None = None
) -> Tracks:
    """Reads a recording in its own joints, units and axes. The arguments override what the file says."""
    return npz.read(Path(path), fps, units, up)


def write_tracks(tracks: Tracks, path: PathLike) -> None:
    npz.write(tracks, Path(path))


def find_recordings(path: PathLike) -> list[Path]:
    return sorted(Path(path).rglob("*.npz")) if Path(path).is_dir() else [Path(path)]
