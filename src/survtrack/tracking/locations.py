"""Where runs and trials are kept."""

import os
import re
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from survtrack.study.design.config import TrackingConfig


def tracking_uri(config: TrackingConfig) -> str:
    return config.uri or os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').resolve().as_posix()}"


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith("sqlite"):
        return None
    from sqlalchemy import make_url

    url = make_url(uri)
    name = url.database or ""
    if url.query.get("uri"):
        name = name.removeprefix("file:")
    return Path(name).resolve() if name not in ("", ":memory:") else None


def local_folder(location: str) -> Path | None:
    """Where an artifact location lies, if on this machine."""
    parts = urlparse(location)
    # A drive letter passes for a scheme.
    if len(parts.scheme) <= 1:
        return Path(location)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


def without_credentials(text: str) -> str:
    """`text` with any URI's user, password and query taken out."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", re.sub(r"(?<=://)\S*@", "", text))
