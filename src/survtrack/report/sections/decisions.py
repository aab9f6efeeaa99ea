"""Whether acting on the predictions would beat treating everyone or no one."""

import numpy as np

from survtrack.metrics.net_benefit import net_benefit
from survtrack.report.blocks import Section
from survtrack.report.figures import COLOURS, GREY, add_legend, new_figure, picture
from survtrack.report.held_out import HeldOut, featured
from survtrack.report.wording import pooled_landmarks, time_text
from survtrack.study.results.evidence import Evidence

_TITLE = "Decision curves"


def decisions_section(result: Evidence) -> Section | None:
    models = {model: HeldOut.of(result, model) for model in featured(result) if model != "km"}
    if not models:
        return None
    best = next(iter(models.values()))
    if best.y.entry is not None:
        return Section(_TITLE, ["They are left out: under delayed entry, subjects share no moment of decision."])
    y = best.y
    time = best.horizons[-1]
    highest = np.clip(np.quantile(best.chance_by(time), 0.98), 0.02, 0.9)
    thresholds = np.linspace(0, highest, 41)
    figure = new_figure(2.8)
    axes = figure.subplots()
    for (model, held_out), colour, style in zip(models.items(), COLOURS, ("-", "-."), strict=False):
        benefit = net_benefit(y, held_out.chance_by(time), time, thresholds, best.weights)
        axes.plot(thresholds, benefit, style, color=colour, label=model)
    everyone = net_benefit(y, np.ones(len(y)), time, thresholds, best.weights)
    axes.plot(thresholds, everyone, "--", color=GREY, label="Treat everyone")
    axes.axhline(0, color="black", linewidth=1, label="Treat no one")
    top = max(everyone[0], 0.01)
    axes.set(
        xlabel="Risk above which one would act", ylabel="Net benefit", xlim=(0, highest), ylim=(-0.15 * top, 1.08 * top)
    )
    add_legend(axes)
    events = result.events
    caption = (
        f"The net benefit of acting on the held-out risk of {events.interest} by {time_text(time, result.time_unit)}, "
        "in true positives per subject. A model helps at the thresholds where it lies above both plain strategies."
    )
    if events.causes:
        caption += f" Treating someone for whom {events.competing} comes first counts as a false positive."
    return Section(_TITLE, [*pooled_landmarks(result), picture(figure, caption)])
