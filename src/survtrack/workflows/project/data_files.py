"""A new project's inputs, gathered in the folder that DVC versions."""

import filecmp
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from survtrack.cohort.config import FILE_KEYS, DataConfig
from survtrack.core.errors import InputError, listed
from survtrack.core.output.git import git_output
from survtrack.core.output.writing import csv_text, write_whole
from survtrack.files.bundled import BUNDLED, bundled_table

DATA = Path("data")
_PATH_KEYS = (*FILE_KEYS, "shared_with")


@dataclass
class DataFiles:
    """`places` has each input's place within `DATA`. Nothing is written before `gather`."""

    places: dict[Path, Path] = field(default_factory=dict)
    bundled: dict[Path, str] = field(default_factory=dict)

    def relocated(self, data: DataConfig) -> dict[str, Any]:
        """The settings that differ from their defaults, with each path as the project will have it."""
        values = data.model_dump(mode="json", exclude_defaults=True)
        if data.table in BUNDLED and not Path(data.table).is_file():
            known = BUNDLED[data.table]
            causes = {"event_value": known.event_value, "censored": ["censored"]} if known.causes else {}
            values = {"table": data.table, "time_unit": known.time_unit} | causes | values
        return {key: self._moved(value) if key in _PATH_KEYS else value for key, value in values.items()}

    @property
    def originals(self) -> list[Path]:
        """Those that lie in the project but outside `DATA`, relative to the project."""
        here = Path.cwd().resolve()
        inside = [source.relative_to(here) for source in self.places if source.is_relative_to(here)]
        return [path for path in inside if not path.is_relative_to(DATA)]

    def check(self) -> None:
        if DATA.is_file():
            raise InputError(f"{DATA} is a file, where the project needs a folder. Rename it.")
        paths = [f":(literal){path.as_posix()}" for path in (DATA, *self.originals)]
        if tracked := git_output("ls-files", "--", *paths):
            raise InputError(
                f"Git tracks {listed(tracked.splitlines(), 3)}, but a project's data belong to DVC. Untrack each with "
                "`git rm --cached FILE`. Earlier commits still hold their rows, so mind where you push them."
            )

    def gather(self) -> None:
        for place, content in self.bundled.items():
            write_whole(place, content)
        for source, place in self.places.items():
            if not place.exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, place)

    def _moved(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._moved(item) for item in value]
        if isinstance(value, dict):
            return {key: self._moved(item) for key, item in value.items()}
        if isinstance(value, str) and Path(value).is_file():
            return self._place_of(Path(value).resolve()).as_posix()
        return self._place_of_bundled(value).as_posix() if value in BUNDLED else value

    def _place_of(self, source: Path) -> Path:
        if source.is_relative_to(DATA.resolve()):
            return DATA / source.relative_to(DATA.resolve())
        for place in (DATA / source.name, DATA / source.parent.name / source.name):
            is_taken = any(place == taken and source != other for other, taken in self.places.items())
            if not is_taken and (not place.exists() or filecmp.cmp(source, place, shallow=False)):
                return self.places.setdefault(source, place)
        raise InputError(f"{DATA} has another file named {source.name}. Rename one of them.")

    def _place_of_bundled(self, name: str) -> Path:
        place = DATA / f"{name}.csv"
        content = self.bundled[place] = csv_text(bundled_table(name))
        if place.exists() and place.read_bytes() != content.encode():
            raise InputError(f"{place} is not the bundled cohort {name}. Give that file as the table, or rename it.")
        return place
