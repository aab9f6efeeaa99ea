import re

import numpy as np
import pytest

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.core.training import Features
from tests.helpers import cohort_table

TABLE = cohort_table(60)
CASE_COHORT = np.where(TABLE["event"], 1, 5.93)


@pytest.mark.parametrize("name", ["sampling_weight", "SurveyWeight", "ipw", "weight", "wt"])
def test_a_sampling_weight_is_asked_about_and_then_used(read, name):
    table = TABLE.assign(**{name: CASE_COHORT})
    with pytest.raises(InputError, match=f"--weight {name}"):
        read(table, features="age")
    cohort = read(table, weight=name)
    assert name not in [*cohort.features, *cohort.left_out]
    assert cohort.weights_of(np.arange(5)).tolist() == CASE_COHORT[:5].tolist()
    assert cohort.training_set(Features.numbered(np.zeros((60, 1)))).weights.tolist() == CASE_COHORT.tolist()
    assert read_cohort(DataConfig(table="cohort.csv"), cohort.recipe).fingerprint == cohort.fingerprint
    assert read(table, drop=name).fingerprint == read(TABLE).fingerprint != cohort.fingerprint


def test_a_body_weight_is_a_covariate(read):
    cohort = read(TABLE.assign(weight=TABLE["marker"] * 9 + 70, birth_weight=np.resize([1, 3.2, 2.9], 60)))
    assert {"weight", "birth_weight"} <= set(cohort.features)
    assert cohort.weights is None


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_an_impossible_weight_is_named_with_the_filter_that_drops_it(read, value):
    table = TABLE.assign(w=CASE_COHORT)
    table.loc[6, "w"] = value
    with pytest.raises(InputError, match="column 'w': data row 7 has no sampling weight") as refusal:
        read(table, weight="w")
    assert len(read(table, weight="w", where=re.search('--where "(.*)"', str(refusal.value))[1])) == 59
