"""YAML, read within limits."""

from pathlib import Path
from typing import Any

import yaml

from survtrack.core.errors import InputError
from survtrack.files import limits

_REMEDY = "Check that it is a study's settings."


def read_yaml(path: Path) -> Any:
    limits.check(path.stat().st_size, "config bytes", path, _REMEDY)
    return parse_yaml(path.read_bytes(), str(path))


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(text):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            limits.check(depth, "levels of nesting", source[:200], _REMEDY)
        _check_expanded(yaml.compose(text), source)
        return yaml.safe_load(text)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def _check_expanded(root: yaml.Node | None, source: str) -> None:
    """Aliases can make a short text deep or huge. A key given twice would silently lose its first value."""
    waiting = [(root, 0)]
    count = 0
    while waiting:
        node, depth = waiting.pop()
        limits.check(depth, "levels of nesting", source, _REMEDY)
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            children = [part for pair in node.value for part in pair]
            seen = set()
            for key in children[::2]:
                if isinstance(key, yaml.ScalarNode) and key.value in seen:
                    raise InputError(
                        f"{source}, line {key.start_mark.line + 1}: {key.value!r} is given twice. Keep one."
                    )
                seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        count += len(children)
        limits.check(count, "config values", source, _REMEDY)
        waiting += [(child, depth + 1) for child in children]
