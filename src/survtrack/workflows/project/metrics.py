"""A study's scores as the files that DVC compares and plots. None has a row for a subject, so git may hold them."""

import contextlib
import functools
from pathlib import Path

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.core.output.writing import csv_text, write_whole
from survtrack.study.grid.cohorts import load_studies
from survtrack.study.results.destinations import check_out
from survtrack.study.results.mean_scores import mean_scores, mean_scores_text, read_mean_scores
from survtrack.study.results.reading import StudyResult


def write_metrics(results: Path, out: Path) -> None:
    studies = load_studies(results)
    files = {out / "scores.json": mean_scores_text(mean_scores(studies))}
    for cohort, study in studies.items():
        name = f"{cohort or 'study'}.csv"
        files[out / "by_model" / name] = csv_text(_by_model(study))
        files[out / "by_time" / name] = csv_text(_by_time(study))
    for path, text in files.items():
        check_out(path, functools.partial(_is_like, text=text))
    for path, text in files.items():
        write_whole(path, text)


def _by_model(study: StudyResult) -> pd.DataFrame:
    lead = study.summary[study.summary["metric"] == study.lead_metric]
    return lead[["model", "metric", "mean", "low", "high"]].rename(columns={"mean": "score"}).round(6)


def _by_time(study: StudyResult) -> pd.DataFrame:
    """The saved model's scores, for the event of interest."""
    if study.scores_by_time is None:
        raise InputError(f"{study.folder} is of release 0.1, which has no scores by time. Run the study again.")
    rows = study.events.rows_of_interest(study.scores_by_time)
    table = rows[rows["model"] == study.chosen].pivot_table("value", "time", "metric")
    return table.reindex(columns=["auc", "brier"]).round(6).reset_index()


def _is_like(path: Path, text: str) -> bool:
    """Whether a file is an earlier one of the same kind."""
    if path.suffix == ".csv":
        return path.read_bytes().partition(b"\n")[0] == text.partition("\n")[0].encode()
    with contextlib.suppress(InputError):
        return mean_scores_text(read_mean_scores(path)).encode() == path.read_bytes()
    return False
