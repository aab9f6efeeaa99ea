"""What another machine needs in order to load a saved model."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from survtrack.core.trust import names_to_trust
from survtrack.core.user_code import code_of, look_in
from survtrack.storage import archive


@dataclass(frozen=True)
class Needs:
    """The names to trust, pinned requirements, and the user's files by their names within an importable folder."""

    trusted: list[str]
    requirements: list[str]
    code: dict[str, Path]

    def copy_code(self, folder: Path) -> list[str]:
        """Returns the path of each module or package in `folder`. No file but the imported ones is copied."""
        for name, path in self.code.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        return sorted({str(folder / Path(name).parts[0]) for name in self.code})


def needs_of(file: Path) -> Needs:
    """It runs none of the model's code. survtrack's own models need nothing."""
    paths = archive.foreign_code(file)
    if paths:
        look_in(Path.cwd())
    code = code_of(path.partition(":")[0] for path in paths)
    pins = [f"{name}=={version.partition('+')[0]}" for name, version in code.libraries.items()]
    return Needs(names_to_trust(paths), pins, code.files)
