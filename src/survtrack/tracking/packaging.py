"""Requirements that install on another machine.

survtrack is on no package index, where its name could fetch someone else's code. So it travels as a wheel, which is
made from the files that are running.
"""

import base64
import functools
import hashlib
import importlib.metadata
import io
import zipfile
from dataclasses import dataclass

from packaging.requirements import Requirement

from survtrack.core.source import PACKAGE
from survtrack.study.design.loading import shipped_studies

_WHEEL = "Wheel-Version: 1.0\nGenerator: survtrack\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_COMPILED = (".pyc", ".nbi", ".nbc")


@dataclass(frozen=True)
class Wheel:
    """`path` is relative to the requirements file that names it."""

    path: str
    content: bytes


@functools.cache
def own_wheel() -> Wheel:
    """The same code gives the same bytes. Other code gives another name, so that no cached environment is reused."""
    distribution = importlib.metadata.distribution("survtrack")
    stem = f"survtrack-{distribution.version}"
    files = _package_files()
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := distribution.read_text(name):
            files[f"{stem}.dist-info/{name}"] = text.encode()
    build = "0" + hashlib.sha256(_record(files).encode()).hexdigest()[:10]
    files[f"{stem}.dist-info/WHEEL"] = f"{_WHEEL}Build: {build}\n".encode()
    record = f"{stem}.dist-info/RECORD"
    files[record] = f"{_record(files)}{record},,\n".encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return Wheel(f"wheels/{stem}-{build}-py3-none-any.whl", buffer.getvalue())


def pinned_libraries() -> list[str]:
    """survtrack's own dependencies at their installed versions. A build tag such as +cpu is dropped."""
    required = map(Requirement, importlib.metadata.requires("survtrack") or ())
    names = {each.name for each in required if each.marker is None or each.marker.evaluate({"extra": ""})}
    versions = {
        name: found.version.partition("+")[0]
        for name in sorted(names)
        for found in importlib.metadata.distributions(name=name)
    }
    return [f"{name}=={version}" for name, version in versions.items()]


def _package_files() -> dict[str, bytes]:
    paths = {
        path.relative_to(PACKAGE.parent).as_posix(): path
        for path in PACKAGE.rglob("*")
        if path.is_file() and path.suffix not in _COMPILED and "__pycache__" not in path.parts
    }
    paths |= {f"survtrack/conf/studies/{path.name}": path for path in shipped_studies().values()}
    return {name: paths[name].read_bytes() for name in sorted(paths)}


def _record(files: dict[str, bytes]) -> str:
    lines = []
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        lines.append(f"{name},sha256={digest},{len(content)}\n")
    return "".join(lines)
