"""The chance of each kind of event, as stacked curves."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.report.figures import COLOURS, time_label
from survtrack.stats.illness.no_covariates import NO_COLUMNS, without_covariates
from survtrack.stats.incidence import aalen_johansen
from survtrack.stats.npmle import marginal_curve
from survtrack.study.results.events import Events

_CAUSE_COLOURS = (COLOURS[2], COLOURS[5], COLOURS[3], COLOURS[1], COLOURS[4], COLOURS[0])
_EVENT_FREE = "#eef0f3"


def observed_incidences(y: Outcome, times: Floats, weights: Floats | None = None) -> Floats:
    """(causes, times), without covariates."""
    if y.end is not None:
        return without_covariates(y, weights).transitions.incidences(NO_COLUMNS, times)[0]
    if y.competing is not None:
        return aalen_johansen(y, weights).of_each(times)
    return 1 - marginal_curve(y, weights).survival(times)[None]


def from_first_time(incidences: Floats) -> Floats:
    """Those of someone who is event-free at the first time. The last two axes are causes and times."""
    already = incidences[..., :1]
    free = 1 - already.sum(axis=-2, keepdims=True)
    return np.divide(incidences - already, free, out=np.full_like(incidences, np.nan), where=free > 0)


def draw_stack(axes: Axes, times: Floats, incidences: Floats, events: Events, unit: str | None) -> None:
    """The event of interest lies at the foot, where its height can be read off the axis."""
    labels = [name[0].upper() + name[1:] for name in events.names]
    colours = list(itertools.islice(itertools.cycle(_CAUSE_COLOURS), len(labels)))
    axes.stackplot(times, incidences, labels=labels, colors=colours, alpha=0.75, linewidth=0)
    axes.fill_between(times, incidences.sum(axis=0), 1, color=_EVENT_FREE, linewidth=0, label="Event-free")
    axes.set(xlabel=time_label(unit), xlim=(times[0], times[-1]), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def observed_method(y: Outcome) -> str:
    return "Aalen-Johansen" if y.end is None else "an illness-death model without covariates"
