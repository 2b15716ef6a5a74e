"""The flags that say how to read a recording, for every command that reads one."""

import re
from typing import TYPE_CHECKING

from absl import flags

from ..common.errors import InputError
from ..common.outputs import PathLike

if TYPE_CHECKING:
    from ..forecast.tracks import Tracks


def define_flags(flag_values: flags.FlagValues) -> None:
    """Adds the flags that `read` uses, and `--joints`, whose value `conform` takes as its overrides."""
    flags.DEFINE_float("fps", None, "Frames a second, where the file does not say", flag_values=flag_values)
    for name, meaning in {
        "units": "m, cm, mm or px. By default from the file, or else from the body",
        "up": "The vertical axis in 3D, such as y, z or -y. By default from the file, or else from the body",
        "joints": "Pairs such as left_wrist=NAME,neck=NAME; a name for each joint; or a layout such as h36m",
        "body_model": "An SMPL-H model.npz, to read AMASS files with",
    }.items():
        flags.DEFINE_string(name, None, meaning, flag_values=flag_values)


def read(path: PathLike, flag_values: flags.FlagValues) -> "Tracks":
    from ..forecast.formats import read_tracks

    return read_tracks(
        path,
        fps=flag_values.fps,
        units=flag_values.units,
        up=flag_values.up,
        body_model=flag_values.body_model,
    )


def parse_image_size(text: str | None) -> tuple[float, float] | None:
    """Width and height from `1920x1080` or `1920,1080`."""
    if text is None:
        return None
    if not (size := re.fullmatch(r"\s*([1-9]\d*)\s*[x×, ]\s*([1-9]\d*)\s*", text, re.IGNORECASE)):
        raise InputError(f"--image_size={text}: expected the width and height in pixels, such as 1920x1080")
    return float(size[1]), float(size[2])
