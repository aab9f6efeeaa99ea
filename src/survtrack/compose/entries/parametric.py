from survtrack.models.parametric import Exponential, LogLogistic, LogNormal, Pareto, Weibull

ENTRIES = {model.family: model for model in (Pareto, Exponential, Weibull, LogNormal, LogLogistic)}
