"""What each model leans on, by shuffling held-out rows."""

from survtrack.report.blocks import Section
from survtrack.report.figures import new_figure, picture
from survtrack.report.importances import draw_shuffles, height_for
from survtrack.study.results.reading import StudyResult

ORDER = 60


def section(result: StudyResult) -> Section | None:
    table = result.table("permutation_importance")
    if table is None or table.empty:
        return None
    models = table.groupby("model", sort=False)
    columns = min(len(models), 2)
    rows = -(-len(models) // columns)
    figure = new_figure(rows * height_for(models["feature"].nunique().max()), 4.5 * columns + 2 * (columns == 1))
    for number, (model, falls) in enumerate(models, start=1):
        draw_shuffles(figure.add_subplot(rows, columns, number, title=model), falls)
    caption = (
        "How far Harrell C falls on held-out rows when one column is shuffled among them. Dots are means over "
        "folds and shuffles, boxes the middle half, and lines the middle 90%. Correlated columns cover for each "
        "other, so each can look less important than it is."
    )
    return Section("Permutation importance", [picture(figure, caption)])
