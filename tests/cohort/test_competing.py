"""Competing events: a third code, a second pair of columns, and another cohort read in the same way."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.workflows.inspect import inspect_data

N = 300
RNG = np.random.default_rng(0)
CODE = np.resize([0, 1, 2, 0, 2], N)
TABLE = pd.DataFrame({"time": RNG.exponential(10, N).round(2) + 0.1, "event": CODE, "age": RNG.integers(40, 90, N)})
WORDS = TABLE.assign(event=np.array(["censored", "relapse", "death"])[CODE])
PAIR = {"time": "rtime", "event": "recur", "competing_time": "dtime", "competing_event": "death"}
EVENTS = {
    "bmt": ("relapse", 42, 41),
    "breast_development": ("recurrence", 135, 204),
    "breast_validation": ("recurrence", 103, 187),
    "follic": ("relapse", 272, 76),
    "gbsg": ("recurrence", 278, 21),
    "hd": ("relapse", 291, 135),
    "melanoma": ("melanoma_death", 57, 14),
    "mgus2": ("progression", 115, 860),
    "paquid_competing": ("dementia", 449, 634),
    "pbc": ("death", 161, 25),
    "rotterdam": ("recurrence", 1518, 152),
}


def labelled(*labels):
    return TABLE.assign(event=np.array(labels, object)[CODE])


def read_again(table, recipe, **options):
    table.to_csv("second.csv", index=False)
    return read_cohort(DataConfig(table="second.csv", **options), recipe)


def two_pairs(rows):
    """Each row is (rtime, recur, dtime, death). Ordinary subjects follow them."""
    ordinary = [(3, 1, 9, 0), (4, 0, 4, 1), (8, 0, 8, 0)] * 12
    return pd.DataFrame([*rows, *ordinary], columns=list(PAIR.values()))


@pytest.mark.parametrize(
    "labels", [(0, 1, 2), ("censored", "relapse", "death"), ("Alive", "cancer", "other"), ("0:no", "1:pcm", "2:death")]
)
def test_a_third_code_competes(read, labels):
    y = read(labelled(*labels), event_value=str(labels[1])).outcome
    assert y.causes == tuple(map(str, labels[1:]))
    assert (y.event.tolist(), y.competing.tolist()) == ((CODE == 1).tolist(), (CODE == 2).tolist())


@pytest.mark.parametrize(
    ("labels", "censored"),
    [((1, 2, 3), "1"), (("A", "B", "C"), "a"), (("well, so far", "relapse", "death"), "well, so far")],
)
def test_where_no_event_is_not_plain_it_is_asked(read, labels, censored):
    with pytest.raises(InputError, match="--censored"):
        read(labelled(*labels), event_value=str(labels[1]))
    y = read(labelled(*labels), event_value=str(labels[1]), censored=censored).outcome
    assert y.competing.tolist() == (CODE == 2).tolist()


@pytest.mark.parametrize("third", ["withdrew", "alive with disease", 9, -1])
def test_a_code_that_may_be_no_cause_is_asked_about(read, third):
    with pytest.raises(InputError, match="--censored"):
        read(labelled(0, 1, third), event_value="1")


def test_a_misspelt_event_is_not_taken_for_a_cause(read):
    table = WORDS.assign(event=WORDS["event"].mask(WORDS.index == 1, "relaspe"))
    with pytest.raises(InputError, match="If 'relaspe' means 'relapse'"):
        read(table, event_value="relapse")
    assert read(table, event_value="relapse", censored="censored").outcome.causes[-1] == "other causes"


def test_zero_is_not_plain_in_a_column_that_may_be_reversed(read):
    with pytest.raises(InputError, match="--censored"):
        read(TABLE.rename(columns={"event": "cnsr"}), time="time", event="cnsr", event_value="1")


def test_event_and_death_are_not_taken_for_one(read):
    with pytest.raises(InputError, match="--event-value"):
        read(labelled("censored", "event", "death"))


def test_listing_the_competing_code_gives_one_kind_of_event(read):
    plain = read(TABLE.assign(event=(CODE == 1) * 1)).fingerprint
    assert read(TABLE, event_value="1", censored="0,2").fingerprint == plain
    assert read(TABLE, censored=[0, 2]).fingerprint == plain
    assert read(WORDS, event_value="relapse", censored="death").fingerprint == plain
    assert read(labelled("alive", "dead", "lost to follow-up"), event_value="dead").fingerprint == plain
    assert read(labelled("B", "A", "B"), event_value="A").fingerprint == plain


def test_mistakes_in_censored_are_refused(read):
    with pytest.raises(InputError, match="no row has '3'"):
        read(TABLE, event_value="1", censored="0,3")
    with pytest.raises(InputError, match="both the event and none"):
        read(TABLE, event_value="1", censored="0,1")


def test_a_cause_still_competes_when_a_filter_takes_the_censored(read):
    assert read(WORDS, event_value="relapse", where="event != censored").outcome.causes == ("relapse", "death")


def test_rare_causes_are_merged_and_never_named(read):
    table = WORDS.copy()
    table.loc[[0, 3, 5], "event"] = ["struck by lightning", "shark", "shark"]
    cohort = read(table, event_value="relapse")
    assert cohort.outcome.causes == ("relapse", "death", "other causes")
    assert np.flatnonzero(cohort.outcome.competing == 2).tolist() == [0, 3, 5]
    assert not re.search("shark|lightning", str([cohort.notes, cohort.recipe]))


def test_a_cause_is_rare_by_its_subjects_and_after_filters(read):
    table = WORDS.assign(subject=np.arange(N) // 2, side=np.arange(N) % 2)
    table.loc[:5, "event"] = "shark"
    assert "shark" in read(table.drop(columns="subject"), event_value="relapse").outcome.causes
    assert "shark" not in read(table, event_value="relapse", group="subject").outcome.causes
    assert "shark" not in read(table.drop(columns="subject"), event_value="relapse", where="side = 0").outcome.causes


def test_more_causes_than_can_be_modelled_are_merged(read):
    table = WORDS.assign(event=WORDS["event"].mask(CODE == 2, [f"C{k // 5 % 12}" for k in range(N)]))
    y = read(table, event_value="relapse").outcome
    assert (len(y.causes), y.causes[-1], y.had_competing.sum()) == (10, "other causes", (CODE == 2).sum())


def test_another_cohort_has_the_trainings_causes_in_their_order(read):
    table = TABLE.assign(event=np.resize(["A", "relapse", "death", "graft", "B"], N))
    recipe = read(table, event_value="relapse", censored="A,B").recipe
    for absent in (["death"], ["A"], ["A", "B", "death"], ["death", "graft"]):
        second = table[~table["event"].isin(absent)]
        y = read_again(second.assign(event=second["event"].str.upper()), recipe).outcome
        assert y.causes == ("relapse", "death", "graft")
        assert y.competing.tolist() == second["event"].map({"death": 1, "graft": 2}).fillna(0).tolist()
    with pytest.raises(InputError, match="knows only death, graft"):
        read_again(table.replace("graft", "stroke"), recipe)


def test_another_cohort_may_be_coded_in_its_own_way(read):
    first = read(WORDS, event_value="relapse")
    assert read_again(TABLE, first.recipe, event_value="1").fingerprint == first.fingerprint
    assert read_again(WORDS[CODE > 0], first.recipe).outcome.had_competing.sum() == (CODE == 2).sum()


def test_another_cohort_has_the_models_event_of_interest(read):
    first = read("cgvhd", event_value="relapse")
    assert read_cohort(DataConfig(table="cgvhd"), first.recipe).fingerprint == first.fingerprint
    with pytest.raises(InputError, match="predicts 'relapse'"):
        read_cohort(DataConfig(table="cgvhd", event_value="death"), first.recipe)


def test_a_model_of_one_event_reads_another_cohort_with_one(read):
    recipe = read(WORDS, event_value="relapse", censored="censored,death").recipe
    for trained in (recipe, recipe.model_copy(update={"censored": []})):
        assert read_again(WORDS, trained).outcome.causes is None
    with pytest.raises(InputError, match="knows one kind of event"):
        read_again(WORDS, recipe, censored="censored")


@given(some.lists(some.tuples(*[some.integers(1, 4), some.integers(0, 1)] * 2), max_size=10))
def test_of_two_pairs_the_first_event_counts(read, rows):
    expected = []
    for time, event, end, died in rows:
        is_death_first = died and (end < time or (end == time and not event))
        expected.append((end, False, 1) if is_death_first else (time, bool(event), 0))
    cohort = read(two_pairs(rows), **PAIR)
    y = cohort.outcome[: len(rows)]
    assert list(zip(y.left, y.event, y.competing, strict=True)) == expected
    assert (y.causes, cohort.features.shape[1], cohort.left_out) == (("recur", "death"), 0, {})


def test_an_endpoint_that_includes_death_gives_its_deaths_back(read):
    table = two_pairs([])
    composite = table.assign(recur=table["recur"] | table["death"])
    assert read(composite, **PAIR).fingerprint == read(table, **PAIR).fingerprint


def test_deaths_that_mostly_follow_the_last_visit_are_refused(read):
    with pytest.raises(InputError, match=r"in 20 of the 32 rows.*--left and --right"):
        read(two_pairs([(2, 0, 3, 1)] * 20), **PAIR)


def test_gaps_in_the_second_pair(read):
    y = read(two_pairs([(5, 0, None, 0), (5, 0, 5, None), (5, 1, None, 1), (None, 0, 6, 1)]), **PAIR).outcome[:4]
    assert (y.left.tolist(), y.event.tolist(), y.competing.tolist()) == ([5, 5, 5, 6], [0, 0, 1, 0], [0, 0, 0, 1])
    with pytest.raises(InputError, match="data row 1 has the competing event, and no time"):
        read(two_pairs([(5, 0, None, 1)]), **PAIR)


def test_other_layouts_of_the_second_pair(read):
    table = two_pairs([])
    y = read(table, **PAIR).outcome.to_frame()
    one = {"time": "rtime", "event": "recur"}
    day = pd.Timestamp("2020-01-01")
    dates = {name: day + pd.to_timedelta(table[name], "D") for name in ("rtime", "dtime")}
    layouts = [
        (table.assign(dtime=table["dtime"].where(table["death"] == 1)), one | {"competing_time": "dtime"}),
        (table, one | {"competing_event": "death"}),
        (table.assign(death=table["death"] + 1), PAIR | {"censored": "death=1"}),
        (table.assign(start=day, **dates), PAIR | {"start": "start"}),
        (table.assign(rtime=table["rtime"].where(table["recur"] == 1)), PAIR | {"event": None, "last_seen": "dtime"}),
    ]
    for layout, options in layouts:
        pd.testing.assert_frame_equal(read(layout, **options).outcome.to_frame(), y)
    with pytest.raises(InputError, match="--censored death=VALUE"):
        read(table.assign(death=table["death"] + 1), **PAIR)
    with pytest.raises(InputError, match="'death' holds nothing"):
        read(table.assign(death=None), **PAIR)
    with pytest.raises(InputError, match="filled in every row"):
        read(table, **one, competing_time="dtime")


def test_the_second_pair_is_found_again_or_asked_for(read):
    table = two_pairs([])
    first = read(table, **PAIR)
    assert read_again(table, first.recipe, time="rtime", event="recur").fingerprint == first.fingerprint
    with pytest.raises(InputError, match="--competing-time and --competing-event"):
        read_again(table.drop(columns="death"), first.recipe, time="rtime", event="recur")


def test_columns_that_restate_a_competing_event_are_leaks_and_risk_factors_are_not(read):
    rng = np.random.default_rng(1)
    n = 1500
    frailty = rng.normal(size=n)
    is_male = rng.integers(0, 2, n)
    death = np.where(is_male, rng.exponential(8 * np.exp(-1.5 * frailty)), np.inf)
    times = np.array([rng.uniform(5, 30, n), rng.exponential(20 * np.exp(-1.5 * frailty)), death])
    code = times.argmin(axis=0)
    time = times.min(axis=0).round(3)
    leaks = {
        "a": (code == 2) * 1,
        "b": (code > 0) * 1,
        "c": np.where(code == 2, rng.choice(["heart", "lung"], n), None),
        "d": ((code == 2) | (rng.random(n) < np.where(code == 1, 0.6, 0.04))) * 1,
        "f": np.where(code == 2, time * 12, rng.uniform(0, 300, n)),
    }
    table = pd.DataFrame({"time": time, "event": code, "frailty": frailty, "male": is_male, **leaks})
    assert read(table, event_value="1").features.columns.tolist() == ["frailty", "male"]


def test_seers_cause_specific_death_competes_with_other_deaths(read):
    cause = "SEER cause-specific death classification"
    none, cancer = "Alive or dead of other cause", "Dead (attributable to this cancer dx)"
    unknown = "Dead (missing/unknown COD)"
    elsewise = "Dead (attributable to causes other than this cancer dx)"
    vital, other = "Vital status recode (study cutoff used)", "SEER other cause of death classification"
    kind = np.arange(N) % 5
    table = TABLE[["age"]].assign(**{
        "Survival months": TABLE["time"].round(),
        vital: np.array(["Alive", "Dead", "Dead", "Dead", "Alive"])[kind],
        cause: np.array([none, cancer, none, unknown, "N/A not seq 0-59"])[kind],
        other: np.where(kind == 2, elsewise, "Alive or dead due to cancer"),
    })  # fmt: skip
    assert read(table).outcome.causes is None
    for layout in (table, table.drop(columns=vital)):
        cohort = read(layout, event=cause)
        assert cohort.outcome.causes == (cancer, unknown, "other death")
        assert cohort.outcome.competing.tolist() == [0, 0, 2, 1] * (N // 5)
        assert read_again(layout, cohort.recipe).fingerprint == cohort.fingerprint
    one_event = read(table, event=cause, censored=[none, unknown])
    assert one_event.outcome.causes is None
    assert read_again(table, one_event.recipe).fingerprint == one_event.fingerprint
    assert "overstates the risk" in str(read(table.drop(columns=[vital, other])).notes)


def test_inspect_counts_each_cause(cli):
    WORDS.to_csv("cohort.csv", index=False)
    _, printed, _ = cli("inspect", "cohort.csv", "--event-value", "relapse")
    assert "Events     60 (relapse)\nCompeting  120 (death)" in printed
    assert inspect_data(DataConfig(table="cgvhd"))["causes"] == {"cgvhd": 86, "death": 5, "relapse": 5}
    assert inspect_data(DataConfig(table="bmt"))["causes"] == {"relapse": 15, "transplant_death": 9}


def test_inspect_suggests_what_competing_events_need(cli):
    TABLE.assign(event=CODE + 1).rename(columns={"event": "status"}).to_csv("codes.csv", index=False)
    (suggested,) = inspect_data(DataConfig(table="codes.csv"))["suggestions"]
    assert suggested == "--time time --event status --event-value VALUE --censored VALUES"
    table = pd.DataFrame({"rtime": TABLE["time"], "recur": (CODE == 1) * 1, "dtime": TABLE["time"] + (CODE == 1)})
    table.assign(death=(CODE == 2) * 1).to_csv("pairs.csv", index=False)
    first = inspect_data(DataConfig(table="pairs.csv"))["suggestions"][0]
    assert "Competing  120 (death)" in cli("inspect", "pairs.csv", *shlex.split(first))[1]
    printed = cli("inspect", "pairs.csv", "--time", "rtime", "--event", "recur", "--event-value", "1")[1]
    assert "add --competing-time dtime --competing-event death" in printed


@pytest.mark.parametrize("name", EVENTS)
def test_real_cohorts_keep_every_column(read, real_data, name):
    event, *counts = EVENTS[name]
    cohort = read(real_data / "competing" / name / "clinical.csv", event_value=event)
    assert [cohort.outcome.event.sum(), cohort.outcome.had_competing.sum()] == counts
    assert cohort.left_out == {}


@pytest.mark.parametrize("name", ["gbsg", "mgus2", "rotterdam"])
def test_real_pairs_give_the_published_first_events(read, real_data, name):
    folder = real_data / "competing" / name
    columns = pd.read_csv(folder / "both_outcomes.csv").columns[1:]
    paired = read(folder / "both_outcomes.csv", **dict(zip(PAIR, columns, strict=True))).outcome
    coded = read(folder / "clinical.csv", event_value=EVENTS[name][0]).outcome
    pd.testing.assert_frame_equal(paired.to_frame(), coded.to_frame())
