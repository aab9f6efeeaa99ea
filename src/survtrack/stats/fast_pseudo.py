"""FastPseudo: RMST pseudo-values from a first-order expansion, with no leaving out."""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.stats.incidence import CauseTable
from survtrack.stats.kaplan_meier import risk_table
from survtrack.stats.newton import newton_maximum

_MOST_PIECES = 20
# A piece that is expected to hold fewer events than this has a hazard of zero.
_NO_EVENTS = 1e-3


def fast_pseudo_rmst(y: Outcome, taus: Floats) -> Floats:
    """(n, len(taus)): the cohort's RMST, plus each subject's influence on it."""
    if y.entry is not None:
        raise InputError("Pseudo-values do not handle delayed entry: their expansion is biased under it.")
    return _piecewise_expansion(y, taus) if y.has_intervals else _martingale_expansion(y, taus)


def fast_pseudo_time_lost(y: Outcome, taus: Floats) -> Floats:
    """(n, causes, len(taus)): the area under each Aalen-Johansen incidence, plus each subject's influence on it.

    An event at t_j adds the rest of the time to its own cause, and takes from every cause what was still to come.
    """
    counts = CauseTable.of(y, np.ones(len(y)))
    table = counts.table
    hazards = counts.hazards(table.at_risk).T[:, :, None]
    total = (table.events / table.at_risk)[:, None, None]
    free = np.append(1.0, np.cumprod(1 - total)[:-1])[:, None, None]
    remaining = free * np.maximum(taus - table.times[:, None, None], 0.0)
    areas = hazards * remaining
    later = areas[::-1].cumsum(axis=0)[::-1] - areas
    added = remaining / table.at_risk[:, None, None]
    taken = later / np.maximum(table.at_risk - table.events, 1.0)[:, None, None]
    expected = (hazards * added - total * taken).cumsum(axis=0)
    had_event = y.of_any_cause.event[:, None, None]
    is_own = np.eye(len(counts.by_cause))[y.competing, :, None]
    seen = had_event * (is_own * added[table.slot] - taken[table.slot])
    return areas.sum(axis=0) + len(y) * (seen - expected[table.slot])


def _martingale_expansion(y: Outcome, taus: Floats) -> Floats:
    """mu - n sum_j A_j dM_ij / (at risk - events)_j, with A_j the area under Kaplan-Meier from t_j to tau."""
    table = risk_table(y)
    hazard = table.events / table.at_risk
    widths = np.diff(np.minimum(np.concatenate(([0.0], table.times, [np.inf]))[:, None], taus), axis=0)
    ahead = (widths * np.append(1.0, np.cumprod(1 - hazard))[:, None])[::-1].cumsum(axis=0)[::-1]
    jump = ahead[1:] / np.maximum(table.at_risk - table.events, 1.0)[:, None]
    expected = (jump * hazard[:, None]).cumsum(axis=0)
    return ahead[0] - len(y) * (y.event[:, None] * jump[table.slot] - expected[table.slot])


def _piecewise_expansion(y: Outcome, taus: Floats) -> Floats:
    """mu + grad(mu)' I^-1 s_i under piecewise-constant hazards. A piece of zero hazard joins its neighbour."""
    pieces = int(np.clip(round(y.event.sum() ** (1 / 3)), 1, _MOST_PIECES))
    seen = np.concatenate((y.left[y.event & (y.left > 0)], y.right[y.event]))
    starts = np.unique([0.0, *np.quantile(seen, np.linspace(0, 1, pieces + 1)[1:-1])])
    while True:
        log_hazard, covariance, scores, events = _fit_pieces(y, starts)
        if len(starts) == 1 or events.min() > _NO_EVENTS:
            break
        starts = np.delete(starts, max(int(events.argmin()), 1))
    rmst = _rmst(log_hazard, starts, taus)
    # A complex step gives the derivative to rounding error.
    gradient = np.array([_rmst(log_hazard + 1e-20j * unit, starts, taus).imag * 1e20 for unit in np.eye(len(starts))])
    return rmst + len(y) * scores @ covariance @ gradient


def _fit_pieces(y: Outcome, starts: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The log hazards, their covariance, each subject's score, and the events expected in each piece."""
    seen = y[y.event]
    before = _time_in_pieces(y.left, starts)
    own_piece = np.eye(len(starts))[np.maximum(np.searchsorted(starts, seen.left) - 1, 0)]
    within = np.where(seen.exact[:, None], own_piece, _time_in_pieces(seen.right, starts) - before[y.event])

    def parts(log_hazard: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, what each event adds to the score, and the information."""
        survived = before.sum(axis=0) * np.exp(log_hazard)
        rise = within * np.exp(log_hazard)
        d = rise.sum(axis=1)
        slope = 1 / np.where(seen.exact, d, np.expm1(np.minimum(d, 300.0)))
        value = np.log(np.where(seen.exact, d, -np.expm1(-d))).sum() - survived.sum()
        events = slope[:, None] * rise
        return value, events, (rise.T * slope * (slope + ~seen.exact)) @ rise + np.diag(survived - events.sum(axis=0))

    def likelihood(log_hazard: Floats) -> tuple[float, Floats, Floats]:
        value, events, information = parts(log_hazard)
        return value, events.sum(axis=0) - before.sum(axis=0) * np.exp(log_hazard), information

    start = np.full(len(starts), np.log(len(seen) / y.midpoint.sum()))
    optimum = newton_maximum(likelihood, start, np.zeros((len(starts), len(starts))))
    scores = -before * np.exp(optimum.parameters)
    events = parts(optimum.parameters)[1]
    scores[y.event] += events
    return optimum.parameters, optimum.covariance, scores, events.sum(axis=0)


def _time_in_pieces(times: Floats, starts: Floats) -> Floats:
    return np.clip(times[:, None] - starts, 0, np.diff(starts, append=np.inf))


def _rmst(log_hazard: Floats, starts: Floats, taus: Floats) -> Floats:
    hazard = np.exp(log_hazard)
    gathered = _time_in_pieces(taus, starts) * hazard
    return (np.exp(gathered - gathered.cumsum(axis=1)) * -np.expm1(-gathered) / hazard).sum(axis=1)
