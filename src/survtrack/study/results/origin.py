"""Which code made a folder's results. It is recorded once, and never rewritten."""

import uuid
from pathlib import Path

from survtrack.core.output.ownership import OwnedFolder
from survtrack.storage.archive import FORMAT_VERSION
from survtrack.study.design import provenance
from survtrack.study.results.manifest import Origin

EARLIER = "earlier"
_TOP_NAMES = (
    "study.yaml", "grid.yaml", "validation.yaml", "scores.csv", "summary.csv", "comparisons.csv", "tuned.csv",
    "risk_groups.csv", "folds.parquet", "predictions.parquet", "report.html",
)  # fmt: skip
_HASH = "[0-9a-f]" * 16
_PATTERNS = (
    "model/model.npz", "model/model.json", "models/signature/model.npz", "models/signature/model.json",
    "models/consensus/model.npz", "models/consensus/model.json", f"tasks/**/*.{_HASH}.npz", "tasks/*.error.txt",
    f"pseudo_values/*{_HASH}.parquet", "tables/shap_values.parquet",
)  # fmt: skip


def new_origin() -> Origin:
    return Origin(
        format=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        code=provenance.code_hash(),
        git_commit=provenance.git_commit(),
        versions=provenance.versions(),
    )


def resumed_origin(earlier: Origin) -> Origin:
    """A later commit with the same code is listed beside the first."""
    values = earlier.model_dump(include=set(Origin.model_fields))
    commit = provenance.git_commit()
    if commit and commit not in (earlier.git_commit, *earlier.resumed_at):
        values["resumed_at"] = [*earlier.resumed_at, commit]
    return Origin(**values)


def has_same_code(earlier: Origin) -> bool:
    return earlier.code == provenance.code_hash()


def set_aside(folder: OwnedFolder, earlier: Origin, manifest: str) -> str:
    """Move results that other code computed, whole, into a results folder of their own. Returns a note."""
    place = f"{EARLIER}/{earlier.id[:8]}"
    captions = folder.path / "paper" / "captions.txt"
    if earlier.format == 1 and captions.is_file():
        exported = [line.partition(":")[0] for line in captions.read_text("utf-8").splitlines()]
        for name in (*exported, "captions.txt", "methods.txt"):
            folder.claim(f"paper/{Path(name).name}")
    folder.move_to(folder.path / place, last=manifest)
    return f"The code or its libraries have changed, so nothing is reused. The earlier results are now in {place}."


def reopened(path: Path) -> OwnedFolder:
    """A folder that holds a record of ours. If it has no ledger, as in format 1, its files go by their names."""
    folder = OwnedFolder(path)
    if not folder.has_ledger:
        found = [file for pattern in (*_TOP_NAMES, *_PATTERNS) for file in path.glob(pattern)]
        for table in path.glob("tables/*.parquet"):
            if table.with_suffix(".csv").is_file():
                found += [table, table.with_suffix(".csv")]
        for file in found:
            folder.claim(file.relative_to(path).as_posix())
    return folder
