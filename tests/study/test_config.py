from pathlib import Path

import pytest

from survtrack import InputError
from survtrack.core.space import Range
from survtrack.study.design.loading import load_config, parse_overrides, shipped_studies
from survtrack.study.design.plan import make_plan


def plan(*overrides):
    return make_plan(load_config("quickstart", parse_overrides(overrides)))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("fold=3", "unknown key 'fold'. Did you mean 'folds'"),
        ("data.evnt=x", "data: unknown key 'evnt'. Did you mean 'event'"),
        ("time_unit=days", "Did you mean 'data.time_unit'"),
        ("folds=1", "folds: Input should be greater than or equal to 2; got 1"),
        ("models=[coxx]", "Did you mean 'cox'"),
        ("models=[cox,cox]", "listed twice"),
        ("settings.gtsurvivl.trials=1", "Did you mean 'gtsurvival'"),
        ("settings.ndf.params.depth=3", "Did you mean 'max_depth'"),
        ("settings.cox.search.alpha=[-1]", "alpha=-1"),
        ("taus=[2650]", "too late.*at or below 2456"),
        ("folds", "key=value"),
        ("settings.cox.preset=printed", "Cox has no preset 'printed'"),
        ("ablations.gtsurvivl.x.trials=1", "Did you mean 'gtsurvival'"),
        ("ablations.ndf.x.params.n_neighbors=3", "'ndf-x': There is no parameter 'n_neighbors'"),
    ],
)
def test_mistakes_are_named_before_anything_is_fitted(override, message):
    with pytest.raises(InputError, match=message):
        plan(override)


def test_fixed_parameters_leave_the_search():
    overrides = "models=ndf", "settings.ndf.params.weight_decay=1e-3", "settings.ndf.search.dropout={low: 0, high: 0.5}"
    km, ndf = plan(*overrides).candidates
    assert km.label == "km"
    assert ndf.params["weight_decay"] == 0.001
    assert "weight_decay" not in ndf.space
    assert ndf.space["dropout"] == Range(0.0, 0.5)


def test_the_printed_preset_leaves_the_papers_48_configurations():
    printed = plan("models=gtsurvival", "settings.gtsurvival.preset=printed").candidates[-1]
    assert sorted(map(len, printed.space.values())) == [3, 4, 4]


def test_an_ablation_inherits_the_settings_that_its_model_has():
    overrides = (
        "models=gtsurvival",
        "settings.gtsurvival={params: {max_depth: 2, dropout: 0.3}, search: {patience: [8, 9]}, trials: 4}",
        "ablations.gtsurvival={no_tree: {model: gcnet}, brief: {params: {patience: 2}}, dropped: null}",
        "ablations.ndf.unlisted={}",
    )
    _, _, no_tree, brief = plan(*overrides).candidates
    assert (no_tree.label, no_tree.params["dropout"], no_tree.trials) == ("gtsurvival-no_tree", 0.3, 4)
    assert no_tree.space["patience"] == [8, 9]
    assert (brief.params["max_depth"], brief.params["patience"], "patience" in brief.space) == (2, 2, False)


def test_with_omics_cox_joins_on_the_clinical_columns():
    candidates = {c.label: c for c in plan("data.table=gse7390", "models=ndf").candidates}
    assert [c.params["preparer__columns"] for c in candidates.values()] == ["all", "clinical", "all"]


def test_paths_in_a_file_are_relative_to_it():
    Path("studies").mkdir()
    Path("studies/mine.yaml").write_text("data: {table: cohort.csv}")
    config = load_config("studies/mine.yaml")
    assert (config.name, Path(config.data.table)) == ("mine", Path("studies/cohort.csv"))


@pytest.mark.parametrize("name", shipped_studies())
def test_shipped_studies_are_valid(name):
    assert load_config(name).name == name
