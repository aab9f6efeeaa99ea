"""survtrack removes or replaces only what it wrote."""

import contextlib
import fnmatch
import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path

import filelock

from survtrack.core.errors import InputError, listed
from survtrack.core.output.git import ignore_folder, refuse_repository
from survtrack.core.output.writing import DRAFT_SUFFIX, file_hash, write_whole

EARLIER = "earlier"
_KEPT = f"{EARLIER}/kept"
_LEDGER = ".written"
_CLAIMED = "claimed"

logger = logging.getLogger("survtrack")


class Sharing(StrEnum):
    """How far a file may travel."""

    ANYWHERE = "anywhere"
    # It holds subjects' rows, so only to a store on this machine.
    LOCALLY = "locally"
    NOWHERE = "nowhere"


class OwnedFolder:
    """A folder that may also hold the user's files. Names are relative to it, with forward slashes.

    A ledger lists the hash of all that was ever written under each name. A file is ours only while it still has such
    a hash, so one that the user has edited is theirs. The ledger is written first, so a killed run leaves no stray.

    A file that was only claimed may be the user's after all, so a copy is kept when it is replaced or removed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._hashes: dict[str, set[str]] = {}
        self._sharing: dict[str, Sharing] = {}
        self._claims: set[tuple[str, str]] = set()
        self._has_told_of_copies = False
        self._read_ledger()

    @property
    def has_ledger(self) -> bool:
        return bool(self._hashes)

    def has_written(self, name: str) -> bool:
        """At any time, whatever lies there now."""
        return name in self._hashes

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder if need be, and keep other processes out of it."""
        self._refuse_unfit_place()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / ".lock", blocking=False).acquire()
        except filelock.Timeout:
            raise InputError(f"Another study is running in {self.path}. Wait, or use another --out.") from None
        with held:
            self._read_ledger()
            for draft in self.path.rglob(f".*{DRAFT_SUFFIX}"):
                draft.unlink()
            yield

    def require_empty(self, but: str = "") -> None:
        """Hidden files and the one named `but` do not count, and the folder need not exist."""
        self._refuse_unfit_place()
        if others := [entry.name for entry in self.path.glob("[!.]*") if entry.name != but]:
            raise InputError(f"{self.path} already holds {listed(others, 3)}. Give an empty or new --out.")

    def require_free(self, names: Iterable[str]) -> None:
        if taken := [name for name in names if not self._is_free(name)]:
            raise InputError(
                f"{self.path} holds {listed(taken)}, which survtrack must write, but did not write as it now is. "
                "Move or delete it, and run the command again."
            )

    def write(self, name: str, content: bytes | str, sharing: Sharing = Sharing.NOWHERE) -> None:
        """For a file that is read back, and so must be ours."""
        if not self._try_to_write(name, content, sharing):
            self.require_free([name])

    def offer(self, files: Mapping[str, bytes | str], sharing: Sharing) -> None:
        """For copies that are only for the user to read. Where the user has put their own, theirs stays."""
        skipped = [name for name, content in files.items() if not self._try_to_write(name, content, sharing)]
        if skipped:
            message = "Left as they are in %s, since survtrack did not write them so: %s. Move them to get new ones."
            logger.warning(message, self.path, listed(skipped))

    def claim(self, name: str) -> None:
        """Take a file as ours by its name, if it is there."""
        if not self._is_free(name) and (self.path / name).is_file():
            self._enter(name, file_hash(self.path / name), Sharing.NOWHERE, is_claim=True)

    def edited(self, *patterns: str) -> list[str]:
        """Those of the files that match which we once wrote, and which have changed since."""
        names = [name for name in self._hashes if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)]
        return [name for name in names if not self._is_free(name)]

    def files(self, *sharings: Sharing, within: str = "") -> list[str]:
        """Those of ours that are there, and whose names begin with `within`."""
        wanted = sharings or tuple(Sharing)
        names = [name for name, sharing in self._sharing.items() if sharing in wanted and name.startswith(within)]
        return sorted(filter(self._is_ours, names))

    def remove(self, within: str, keep: Iterable[str] = ()) -> None:
        """Remove those of our files whose names begin with `within`."""
        for name in set(self.files(within=within)) - set(keep):
            self._keep_if_claimed(name)
            (self.path / name).unlink()
            self._remove_empty_parents(name)

    def move_to(self, destination: Path, last: str) -> None:
        """Move all our files. The one named `last` goes last, so that an interrupted move is found and finished."""
        other = OwnedFolder(destination)
        for name in sorted(self.files(), key=lambda name: name == last):
            digest = file_hash(self.path / name)
            other._enter(name, digest, self._sharing[name], (name, digest) in self._claims)
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).replace(destination / name)
            self._remove_empty_parents(name)

    def _try_to_write(self, name: str, content: bytes | str, sharing: Sharing) -> bool:
        data = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256(data).hexdigest()
        path = self.path / name
        present = file_hash(path) if path.is_file() else None
        if path.exists() and present != digest and present not in self._hashes.get(name, ()):
            return False
        self._enter(name, digest, sharing)
        if present != digest:
            self._keep_if_claimed(name)
            write_whole(path, data)
        return True

    def _keep_if_claimed(self, name: str) -> None:
        path = self.path / name
        if not path.is_file():
            return
        digest = file_hash(path)
        if (name, digest) not in self._claims:
            return
        copy = self.path / _KEPT / name
        if copy.exists():
            copy = copy.with_stem(f"{copy.stem}.{digest[:8]}")
        write_whole(copy, path.read_bytes())
        if not self._has_told_of_copies:
            message = "Files that survtrack has no record of writing are replaced or removed. Copies are in %s."
            logger.warning(message, self.path / _KEPT)
            self._has_told_of_copies = True

    def _is_free(self, name: str) -> bool:
        return not (self.path / name).exists() or self._is_ours(name)

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and file_hash(path) in self._hashes.get(name, ())

    def _enter(self, name: str, digest: str, sharing: Sharing, is_claim: bool = False) -> None:
        is_listed = digest in self._hashes.get(name, ()) and self._sharing[name] == sharing
        was_claim = (name, digest) in self._claims
        if is_listed and was_claim == is_claim:
            return
        entry = [name, digest, sharing, _CLAIMED] if is_claim else [name, digest, sharing]
        if not self.has_ledger:
            ignore_folder(self.path)
        # The line end comes first, so that a line that a kill cut short spoils no other.
        with (self.path / _LEDGER).open("a", encoding="utf-8") as ledger:
            ledger.write("\n" + json.dumps(entry))
        self._remember(name, digest, sharing, is_claim)

    def _read_ledger(self) -> None:
        path = self.path / _LEDGER
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with contextlib.suppress(ValueError, TypeError):
                name, digest, sharing, *remarks = json.loads(line)
                # A folder from someone else must not point at files outside it.
                if not Path(name).is_absolute() and ".." not in Path(name).parts:
                    self._remember(name, digest, Sharing(sharing), _CLAIMED in remarks)

    def _remember(self, name: str, digest: str, sharing: Sharing, is_claim: bool) -> None:
        self._hashes.setdefault(name, set()).add(digest)
        self._sharing[name] = sharing
        if is_claim:
            self._claims.add((name, digest))
        else:
            self._claims.discard((name, digest))

    def _remove_empty_parents(self, name: str) -> None:
        for parent in Path(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (self.path / parent).rmdir()

    def _refuse_unfit_place(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give a folder for --out.")
        if not self.has_ledger:
            refuse_repository(self.path)


def check_destination(path: Path, is_ours: Callable[[Path], bool], inputs: Iterable[str | Path] = ()) -> None:
    """A lone file has no ledger beside it, so `is_ours` tells an earlier output of the same kind by its content."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the name of a file to write.")
    # Unlike Path.is_file, this takes text too long to be a name.
    if any(os.path.isfile(source) and path.samefile(source) for source in inputs):  # noqa: PTH113
        raise InputError(f"Writing {path} would overwrite the input of this command or its study. Give another file.")
    if path.stat().st_size and not is_ours(path):
        raise InputError(
            f"{path} is not an earlier output of this command, so it stays. Move it, or give another file."
        )
