"""Where things that take seconds to make, and hold no data, are kept between commands."""

import functools
import os
import tempfile
from pathlib import Path

import platformdirs

from survtrack.core.source import PACKAGE


@functools.cache
def cache_folder(name: str) -> Path | None:
    """In the first writable place, if any. A shared temporary folder would let another user plant machine code."""
    places = [os.environ.get("NUMBA_CACHE_DIR"), PACKAGE / "__pycache__", platformdirs.user_cache_path("survtrack")]
    for place in filter(None, places):
        folder = Path(place, name)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None
