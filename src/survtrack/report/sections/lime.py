"""The fifteen columns with the largest LIME weights."""

from survtrack.report.blocks import Block, Section
from survtrack.report.figures import new_figure, picture
from survtrack.report.importances import draw_bars, height_for
from survtrack.study.results.reading import StudyResult

ORDER = 65


def section(result: StudyResult) -> Section | None:
    table = result.table("lime")
    if table is None or table.empty:
        return None
    blocks: list[Block] = []
    for model, rows in table.groupby("model", sort=False):
        figure = new_figure(height_for(len(rows)), 6.5)
        axes = figure.add_subplot(title=model, xlabel="Mean absolute LIME weight, in units of the model's risk")
        draw_bars(axes, rows.set_index("feature")["importance"])
        caption = (
            f"How far a subject's own value moves its risk, over {rows['subjects'].iloc[0]} held-out subjects. "
            f"The local fits explain {rows['r2'].iloc[0]:.0%} of the variance around a subject; the rest comes from "
            "the values drawn in its place, and from interactions."
        )
        blocks.append(picture(figure, caption))
    return Section("LIME", blocks)
