import numpy as np
import pandas as pd
import pytest

from survtrack import InputError

OPTIONS = {"visits": True, "time": "age", "event": "status"}


def visit_table(seed):
    """Shuffled visits, with each subject's true onset and the interval that it should give."""
    rng, rows, expected = np.random.default_rng(seed), [], {}
    for subject in range(80):
        ages = rng.uniform(60, 70) + rng.uniform(0.5, 3, rng.integers(1, 7)).cumsum()
        onset = ages[0] + rng.uniform(-1, 14)
        ever = onset <= ages[-1]
        rows += [(subject, age, int(age >= onset), int(ever), onset if ever else None, k) for k, age in enumerate(ages)]
        if onset > ages[0] and len(ages) > 1:
            expected[str(subject)] = (
                np.array([ages[ages < onset][-1], min(ages[ages >= onset], default=np.inf)]) - ages[0]
            )
    table = pd.DataFrame(rows, columns=["id", "age", "status", "ever", "onset", "k"])
    table["score"] = table["id"] % 7 + 100 * table.pop("k")
    return table.sample(frac=1, random_state=seed), expected


def assert_intervals(cohort, expected):
    assert set(cohort.ids) == set(expected)
    np.testing.assert_allclose(np.c_[cohort.outcome.left, cohort.outcome.right], [expected[i] for i in cohort.ids])


@pytest.mark.parametrize("seed", range(3))
def test_visits_give_intervals_and_baseline_covariates(read, seed):
    table, expected = visit_table(seed)
    cohort = read(table, **OPTIONS)
    assert_intervals(cohort, expected)
    assert cohort.features.columns.tolist() == ["age", "score"]
    assert (cohort.features["score"] == cohort.ids.astype(int) % 7).all()
    assert sum(step.left_out for step in cohort.flow) == len(table) - len(cohort)


def test_a_status_of_ever_needs_the_onset(read):
    table, expected = visit_table(0)
    table["status"] = table.pop("ever")
    with pytest.raises(InputError, match="--onset"):
        read(table, **OPTIONS)
    assert_intervals(read(table, **OPTIONS, onset="onset"), expected)


def test_a_filter_on_visits_looks_at_baseline(read):
    table, expected = visit_table(0)
    assert_intervals(read(table, **OPTIONS, where="score < 3"), {i: y for i, y in expected.items() if int(i) % 7 < 3})


def test_real_visits_give_the_prepared_cohort(read, real_data):
    folder = real_data / "cohorts" / "paquid_cognitive"
    cohort = read(folder / "visits.csv", visits=True, time="age", event="dem", onset="agedem")
    prepared = pd.read_csv(folder / "clinical.csv")
    assert cohort.ids.astype(int).tolist() == prepared["id"].tolist()
    found = np.c_[cohort.outcome.left, cohort.outcome.right, cohort.features["MMSE"]]
    np.testing.assert_allclose(found, prepared[["left", "right", "MMSE"]], atol=1e-3)
