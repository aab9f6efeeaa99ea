"""Objects of other libraries within a user's model. skops stores them, and builds only the types that are trusted."""

import warnings
from typing import Any

import numpy as np

from survtrack.core.arrays import Array
from survtrack.core.trust import trusted_object


def packed(value: object) -> Array:
    from skops import io

    try:
        with warnings.catch_warnings(action="ignore"):
            return np.frombuffer(io.dumps(value), np.uint8)
    except Exception as error:
        raise TypeError(f"a {type(value).__name__} cannot be stored without pickle ({error})") from None


def types_in(content: Array) -> list[str]:
    """The import paths of those that skops does not itself vouch for."""
    from skops import io

    return [":".join(name.rsplit(".", 1)) for name in io.get_untrusted_types(data=content.tobytes())]


def unpacked(content: Array) -> Any:
    from skops import io

    paths = types_in(content)
    for path in paths:
        trusted_object(path)
    return io.loads(content.tobytes(), trusted=[path.replace(":", ".") for path in paths])
