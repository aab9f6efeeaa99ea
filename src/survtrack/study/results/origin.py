"""Which code made a folder's results. It is recorded once, and never rewritten."""

import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from survtrack.core.errors import InputError
from survtrack.core.output.ownership import EARLIER, OwnedFolder
from survtrack.core.output.writing import has_parquet_mark
from survtrack.storage.archive import FORMAT_VERSION
from survtrack.study.design import provenance
from survtrack.study.results.manifest import MANIFEST, Manifest, Origin
from survtrack.study.results.reading import OWN_FILES, TABLES

EXPLANATIONS = "explanations"
RECORDS = (MANIFEST, "grid.yaml", "validation.yaml")
_CAPTION = re.compile(r"([a-z0-9-]+-\d+\.(?:svg|csv)): ")
_HASH = "[0-9a-f]" * 16
_PATTERNS = (
    *RECORDS, *OWN_FILES, "risk_groups.csv",
    "model/model.npz", "model/model.json", "models/signature/model.npz", "models/signature/model.json",
    "models/consensus/model.npz", "models/consensus/model.json", f"tasks/**/*.{_HASH}.npz", "tasks/*.error.txt",
    f"pseudo_values/*{_HASH}.parquet",
)  # fmt: skip
# This list is closed: a table of a later format carries its own name as a mark.
_FORMAT_1_TABLES = frozenset({
    "boruta", "cascade", "class_confusion", "class_losses", "class_roc", "class_scores", "coefficients", "cohort_table",
    "connection_weights", "consensus", "consensus_baseline", "consensus_correlation", "correlation_linkage",
    "correlations", "curve_errors", "distribution_conditional", "distribution_curves", "distribution_parameters",
    "distribution_quantiles", "distribution_ranking", "distribution_survival", "distribution_tests", "early_stopping",
    "enrichment", "feature_addition", "gene_network_edges", "gene_network_nodes", "group_curves", "group_tests",
    "hazard_ratios", "hidden_shares", "importance_shuffles", "importances", "inclusion", "lime", "loss", "mean_curves",
    "network_shuffles", "optimism", "parametric_estimates", "partition_shap", "penalty_curve", "permutation_importance",
    "random_sets", "rank_overlap", "risk_groups", "risk_histograms", "screened", "selected", "self_training",
    "shap_over_time", "shap_values", "signature", "signature_baseline", "signature_correlation", "signature_models",
    "signature_overlap", "soft_tree", "stability", "stack_weights", "subgroups", "vimp", "vimp_threshold",
})  # fmt: skip


class _RecordedFolder(OwnedFolder):
    def require_free(self, names: Iterable[str]) -> None:
        """Without its record a folder is no longer one of results, so to move that is no remedy."""
        wanted = list(names)
        for record in self.edited(*RECORDS):
            if record in wanted:
                raise InputError(
                    f"{self.path / record} has been edited, but is survtrack's record of these results. "
                    "Undo the edit, or give another --out."
                )
        super().require_free(wanted)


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


def recorded_times(manifest: Manifest) -> dict[str, object]:
    """As settings, so that a study keeps its times under a release with other defaults."""
    return {"horizon": manifest.timeline.horizon, "taus": manifest.timeline.taus}


def set_aside(folder: OwnedFolder, earlier: Origin, manifest: str) -> str:
    """Move results that other code computed, whole, into a results folder of their own. Returns a note."""
    # An edited file would stay behind and stop the run, with the rest already gone.
    folder.require_free([manifest, *OWN_FILES])
    place = f"{EARLIER}/{earlier.id[:8]}"
    folder.move_to(folder.path / place, last=manifest)
    return f"The code or its libraries have changed, so nothing is reused. The earlier results are now in {place}."


def reopened(path: Path) -> OwnedFolder:
    """A folder that holds a record of ours. If it has no ledger, as in format 1, its files go by their names."""
    folder = _RecordedFolder(path)
    if not folder.has_ledger:
        found = [file for pattern in _PATTERNS for file in path.glob(pattern)]
        for file in [*found, *_tables(path), *_exports(path), *_explanations(path)]:
            folder.claim(file.relative_to(path).as_posix())
    return folder


def _tables(folder: Path) -> Iterator[Path]:
    for table in folder.glob(f"{TABLES}/*.parquet"):
        if table.stem in _FORMAT_1_TABLES or has_parquet_mark(table, table.stem):
            yield table
            yield table.with_suffix(".csv")


def _exports(folder: Path) -> list[Path]:
    """Each figure and table has a line among the captions, which begins with its file's name."""
    captions = folder / "paper" / "captions.txt"
    if not captions.is_file():
        return []
    lines = captions.read_text("utf-8", "replace").splitlines()
    names = [found[1] for line in lines if (found := _CAPTION.match(line))]
    return [captions.with_name(name) for name in (*names, "captions.txt", "methods.txt")]


def _explanations(folder: Path) -> Iterator[Path]:
    for page in folder.glob(f"{EXPLANATIONS}/*.html"):
        if page.is_file() and " · survtrack</title>".encode() in page.read_bytes():
            yield page
    for table in folder.glob(f"{EXPLANATIONS}/*/*.csv"):
        if table.stem in _FORMAT_1_TABLES:
            yield table
