"""Text and JSON files."""

import json
from pathlib import Path
from typing import Any

import charset_normalizer

from . import limits
from .errors import InputError
from .outputs import PathLike

# A table of numbers holds too few letters to tell one code page from another, so there is one candidate.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: PathLike) -> str:
    """A file's text, with every line ending as a line feed."""
    limits.check_limit(path, Path(path).stat().st_size, limits.TEXT_BYTES, "bytes")
    match = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{path}: is not text in an encoding that can be read; save it as UTF-8")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: PathLike) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
    except (RecursionError, ValueError):
        cause = "holds JSON that is nested too deeply, or a number that is too long"
    raise InputError(f"{path}: {cause}; it may be cut short or damaged, so export or copy it again")
