"""What the search chose."""

import pandas as pd

from survtrack.report.blocks import Section, Table
from survtrack.study.results.reading import StudyResult
from survtrack.study.results.saved_model import CARD_FILE, MODEL_FOLDER, ModelCard


def search_section(result: StudyResult) -> Section | None:
    if result.tuned.empty:
        return None
    rows = [
        (
            model,
            parameter,
            "; ".join(f"{value} ({count})" for value, count in values.map(_short).value_counts().items()),
        )
        for (model, parameter), values in result.tuned.groupby(["model", "parameter"], sort=False)["value"]
    ]
    table = pd.DataFrame(rows, columns=["Model", "Parameter", "Value (splits that chose it)"])
    by_split = Table("Each split ran its own search, on its training rows alone.", table, 3)
    return Section("Search", [*_of_saved_model(result), by_split])


def _of_saved_model(result: StudyResult) -> list[Table]:
    path = result.folder / MODEL_FOLDER / CARD_FILE
    tuned = ModelCard.model_validate_json(path.read_bytes()).tuned if path.is_file() else {}
    if not tuned:
        return []
    table = pd.DataFrame({"Parameter": list(tuned), "Value": [_short(value) for value in tuned.values()]})
    caption = f"The settings of the saved model, {result.chosen}, from its search on all subjects. Publish these."
    return [Table(caption, table, 2)]


def _short(value: object) -> str:
    try:
        return f"{float(str(value)):.4g}"
    except ValueError:
        return str(value)
