"""The code behind a user's model: their own files, and the installed libraries that those import."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from survtrack.core.cache import fingerprint
from survtrack.core.errors import InputError

SESSION = "__main__"

# For each file, how it was last imported and what it then held.
_as_imported: dict[Path, tuple[object, str]] = {}


@dataclass(frozen=True)
class Code:
    """`files` go by their names within an importable folder. `libraries` has each distribution's version."""

    files: dict[str, Path]
    libraries: dict[str, str]

    def hash(self) -> str:
        """The same on every machine that has the same code."""
        return fingerprint({name: _content_hash(name, path) for name, path in self.files.items()}, self.libraries)


def look_in(folder: Path) -> None:
    """Let modules in `folder` be imported. It comes last, so that none of them can hide an installed one."""
    place = str(folder.resolve())
    if place not in sys.path:
        sys.path.append(place)
    importlib.invalidate_caches()


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "survtrack"


def code_of(modules: Iterable[str]) -> Code:
    """Follows import statements through the user's files, and runs none of them."""
    files = {}
    libraries: dict[str, str] = {}
    seen = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        package = module.partition(".")[0]
        if module in seen or not package or package in (SESSION, *sys.stdlib_module_names) or is_ours(module):
            continue
        seen.add(module)
        if released := _released(package):
            libraries |= released
            continue
        waiting.append(module.rpartition(".")[0])
        if path := _file_of(module):
            is_package = path.name == "__init__.py"
            files[module.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = path
            waiting += _imports(path, module if is_package else module.rpartition(".")[0])
    return Code(dict(sorted(files.items())), dict(sorted(libraries.items())))


def _released(package: str) -> dict[str, str]:
    """Its distributions, if it came from an index. One from a folder or a URL may change and keep its version."""
    found = [importlib.metadata.distribution(name) for name in _distributions().get(package, ())]
    if any(each.read_text("direct_url.json") for each in found) and _is_pure_python(found):
        return {}
    return {each.name: each.version for each in found}


def _is_pure_python(distributions: list[importlib.metadata.Distribution]) -> bool:
    return not any(file.suffix in (".so", ".pyd") for each in distributions for file in each.files or ())


@functools.cache
def _distributions() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


def _file_of(module: str) -> Path | None:
    package, *rest = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # It was made in memory.
        return None
    if spec is None:
        return None
    if not rest:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    paths = [path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py"))]
    return next(filter(Path.is_file, paths), None)


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            # Any of the names may be a module.
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def _content_hash(name: str, path: Path) -> str:
    """Results must not be filed under code that this process is not running."""
    content = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    if module not in sys.modules:
        return content
    # Reloading a module gives it a new spec.
    spec = sys.modules[module].__spec__
    earlier_spec, earlier = _as_imported.get(path, (None, content))
    if earlier_spec is spec and earlier != content:
        raise InputError(f"{path} has changed since it was imported. Restart Python, or importlib.reload {module}.")
    _as_imported[path] = spec, content
    return content
