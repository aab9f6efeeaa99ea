"""What differs between two studies, apart from their scores."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from survtrack.study.results.manifest import Manifest

_COHORT_FACTS = {"hash", "subjects", "rows", "events", "features", "missing_cells", "time_unit", "causes"}
_ABSENT = "(none)"


def changed_facts(old: Manifest, new: Manifest) -> dict[str, list[str]]:
    """For each of the data, settings, code and libraries, a line for each difference."""
    settings = _differences(_settings(old), _settings(new))
    return {
        "Data": _differences(_data(old), _data(new)),
        "Settings": settings,
        "Code": _code(old, new),
        "Libraries": _differences(old.versions, new.versions),
    }


def _data(manifest: Manifest) -> dict[str, Any]:
    files = {f"{key} file": digest[:12] for key, digest in manifest.cohort.file_sha256.items()}
    return manifest.cohort.model_dump(include=_COHORT_FACTS) | files


def _settings(manifest: Manifest) -> dict[str, Any]:
    """With the times that were used, whether they were given or not."""
    values = manifest.config.model_dump(mode="json") | manifest.timeline.model_dump(include={"horizon", "taus"})
    return dict(_flattened(values, ""))


def _flattened(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """A file goes by its name, since two checkouts of a project lie in different places."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        yield key, [_without_folder(item) for item in value]
    else:
        yield key, _without_folder(value)


def _without_folder(value: Any) -> Any:
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _code(old: Manifest, new: Manifest) -> list[str]:
    commits = _differences({"commit": old.git_commit}, {"commit": new.git_commit})
    if old.code != new.code:
        return [*commits, "survtrack's own code, or a library that it computes with"]
    # With all else equal, a model's identity changes only with its source or with a file that it reads.
    has_same_inputs = old.fingerprint == new.fingerprint and old.config.ablations == new.config.ablations
    edited = [
        f"{label}: its source, or a file that it reads"
        for label in old.candidates
        if has_same_inputs and label in new.candidates and _differs_by_code_alone(label, old, new)
    ]
    return commits + edited


def _differs_by_code_alone(label: str, old: Manifest, new: Manifest) -> bool:
    own = [(each.config.settings.get(label), each.config.cuts, each.models.get(label)) for each in (old, new)]
    return old.candidates[label] != new.candidates[label] and own[0] == own[1]


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    pairs = {key: (old.get(key), new.get(key)) for key in {**old, **new}}
    return [f"{key}: {_shown(was)} -> {_shown(now)}" for key, (was, now) in pairs.items() if was != now]


def _shown(value: Any) -> str:
    return _ABSENT if value is None else str(value)
