"""The saved results as Markdown."""

from benchmarks.auto.cohorts import SET_ASIDE
from benchmarks.auto.simulations import PAPER
from benchmarks.harness import markdown

_MANY_EVENTS = 200


def of_simulations(results):
    cells = dict(list(results.groupby(["hazard", "n", "p"], sort=False)))
    paper, dense, noise, others = [], [], [], []
    for (hazard, n, p), rows in cells.items():
        auto, means = rows[rows["model"] == "auto"], rows.groupby("model").mean(numeric_only=True)
        if hazard == "1":
            paper.append([n, p, len(auto), *(_against(auto, means, k, PAPER[n, p][k // 2]) for k in (1, 3, 5))])
        elif hazard == "2":
            dense.append([p, len(auto), *(_beside_best(means[f"mse_{k}"]) for k in (1, 3))])
        elif hazard == "noise":
            scores = (means[score].abs() for score in ("log_likelihood", "ibs") if score in means)
            noise.append([p, len(auto), *(_excess(s["auto"] / s["km"], 0.02) for s in scores)])
        else:
            others.append([hazard, len(auto), *means["mse_3"][["auto", "km", "cox 100", "rsf"]].map("{:.3f}".format)])
    return [
        markdown(["n", "p", "Runs", *(f"K = {k}: `auto` (SE) / paper / `km`" for k in (1, 3, 5))], paper),
        markdown(["p", "Runs", "K = 1: `auto` / best ridge", "K = 3: `auto` / best ridge"], dense),
        markdown(["p", "Runs", "Log-likelihood lost", "IBS added"], noise),
        markdown(["Hazard", "Runs", "`auto`", "`km`", "`cox`, alpha 100", "`rsf`"], others),
    ]


def of_cohorts(results):
    """A repeat counts for a cohort once every model has run on it. A model that refuses a cohort has no rank there."""
    is_whole = results.groupby(["name", "repeat"])["model"].transform("size") == results["model"].nunique()
    scored = results[is_whole].dropna(subset="c_index")
    c, lead = (scored.pivot_table(score, "name", "model") for score in ("c_index", "lead"))
    ranks = [table.round(10).rank(axis=1, ascending=False) for table in (c, lead)]
    parts = {"design": c.index.difference(SET_ASIDE), "set aside": c.index.intersection(SET_ASIDE)}
    by_cohort = []
    for part, names in parts.items():
        for name in names:
            rows, rivals = scored[scored["name"] == name], c.loc[name].drop("auto")
            events, gap = int(rows["events"].max()), c.at[name, "auto"] - rivals.max()
            cells = [f"`{name}`", part, events, rows["repeat"].nunique(), f"{c.at[name, 'auto']:.3f}"]
            miss = " **miss**" * bool(events >= _MANY_EVENTS and gap < -0.01)
            places = " / ".join(f"{rank.at[name, 'auto']:g}" for rank in ranks)
            by_cohort.append([*cells, f"`{rivals.idxmax()}`", f"{gap:+.3f}{miss}", f"{places} of {rivals.count() + 1}"])
    by_model = [
        [f"`{model}`", c[model].count(), *(f"{r.loc[at, model].mean():.1f}" for at in parts.values() for r in ranks)]
        for model in ranks[0].mean().sort_values().index
    ]
    return [
        markdown(["Model", "Cohorts", *(f"{p.capitalize()}: {s}" for p in parts for s in ("C", "lead"))], by_model),
        markdown(["Cohort", "Part", "Events", "Repeats", "C", "Best rival", "Gap in C", "Rank, C / lead"], by_cohort),
    ]


def _against(auto, means, k, paper):
    errors = auto[f"mse_{k}"]
    return f"{errors.mean():.4f} ({errors.sem():.4f}) / {paper:.3f} / {means.at['km', f'mse_{k}']:.3f}"


def _beside_best(errors):
    best = errors.drop("auto").min()
    return f"{errors['auto']:.4f} / {best:.4f}, {_excess(errors['auto'] / best, 0.15)}"


def _excess(ratio, limit):
    return f"{ratio - 1:+z.1%}" + " **miss**" * bool(ratio - 1 > limit)
