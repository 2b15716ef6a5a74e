"""Forecast human poses, and complete sparse head and body orientation labels."""

import importlib
from typing import TYPE_CHECKING, Any

from .common.errors import InputError

if TYPE_CHECKING:
    from .completion.api import complete, suggest
    from .forecast.forecaster import Forecaster
    from .forecast.formats import read_tracks, write_tracks
    from .forecast.tracks import Tracks

__all__ = ["Forecaster", "InputError", "Tracks", "complete", "read_tracks", "suggest", "write_tracks"]

# Imported on first use, so that each command pays only for the libraries it needs.
_HOMES = {
    "Forecaster": ".forecast.forecaster",
    "Tracks": ".forecast.tracks",
    "complete": ".completion.api",
    "read_tracks": ".forecast.formats",
    "suggest": ".completion.api",
    "write_tracks": ".forecast.formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
