"""One unpenalised Cox model on the clinical columns of all rows: a description of the cohort, not a score."""

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.core.settings import Settings
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.inference import grouped_standard_errors, proportional_hazards_p
from survtrack.prepare.preparer import Preparer
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished

_MOST_COLUMNS_UNASKED = 40
_EVENTS_PER_TERM = 3


class Options(Settings):
    pass


def by_default(plan: Plan) -> bool:
    clinical = plan.cohort.features.shape[1] - len(plan.cohort.omics)
    return 0 < clinical <= _MOST_COLUMNS_UNASKED and any(candidate.name == "cox" for candidate in plan.candidates)


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    cohort = finished.plan.cohort
    clinical = cohort.features.drop(columns=list(cohort.omics))
    preparer = Preparer().fit(clinical, groups=cohort.groups)
    features, y = preparer.transform(clinical), cohort.outcome
    if not 0 < _EVENTS_PER_TERM * len(features.names) <= y.event.sum():
        finished.notes.append(f"Hazard ratios are left out: {y.event.sum()} events for {len(features.names)} terms.")
        return {}
    data = cohort.training_set(features)
    model = Cox().fit_prepared(data)
    errors = model.standard_errors_
    if errors is None or cohort.groups is not None:
        errors = grouped_standard_errors(model, data, finished.plan.config.seed)
    scale = pd.Series(preparer.scale_, preparer.numeric_).reindex(features.names, fill_value=1.0).to_numpy()
    # A round step near the column's spread, so that its ratio neither hugs 1 nor explodes.
    step = 10 ** np.round(np.log10(scale))
    log_ratio, margin = model.coef_ * step / scale, stats.norm.isf(0.025) * errors * step / scale
    references = {name: category.levels[0] for name, category in preparer.categories_.items()}
    table = pd.DataFrame(
        {
            "column": features.sources,
            "term": features.names,
            "per": step,
            "reference": [references.get(source) for source in features.sources],
            "hazard_ratio": np.exp(log_ratio),
            "low": np.exp(log_ratio - margin),
            "high": np.exp(log_ratio + margin),
            "p": 2 * stats.norm.sf(np.abs(model.coef_) / errors),
            "proportional_p": np.nan,
        }
    )
    table.loc[table["term"].isin(model.stabilised_), ["hazard_ratio", "low", "high", "p"]] = np.nan
    if not y.has_intervals:
        columns = table.groupby("column", sort=False).indices
        p_values = proportional_hazards_p(model, data, list(columns.values()))
        table["proportional_p"] = table["column"].map(dict(zip(columns, p_values, strict=True)))
    return {"hazard_ratios": table}
