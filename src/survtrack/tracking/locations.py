"""Where runs and trials are kept."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from survtrack.study.design.config import TrackingConfig

_SQLITE = "sqlite:///"


def tracking_uri(config: TrackingConfig) -> str:
    uri = config.uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    name, mark, query = uri.removeprefix(_SQLITE).partition("?")
    if not uri.startswith(_SQLITE) or name.startswith(("file:", ":")) or not name:
        return uri
    return f"{_SQLITE}{in_project(name).as_posix()}{mark}{query}"


def in_project(path: str) -> Path:
    """As an absolute path. A queued or temporary DVC experiment runs in a copy of the project, which is deleted."""
    here = Path.cwd().resolve()
    project = os.environ.get("DVC_ROOT")
    if project and here.is_relative_to(Path(project, ".dvc", "tmp").resolve()):
        copy = next(folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir())
        here = project / here.relative_to(copy)
    return (here / path).resolve()


@contextmanager
def without_adopted_run() -> Iterator[None]:
    """`mlflow run` makes one run, which belongs to a whole grid and not to any of its cohorts."""
    adopted = os.environ.pop("MLFLOW_RUN_ID", None)
    try:
        yield
    finally:
        if adopted:
            os.environ["MLFLOW_RUN_ID"] = adopted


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
