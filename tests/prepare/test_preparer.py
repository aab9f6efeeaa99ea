import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.prepare.preparer import Preparer

TABLE = pd.DataFrame(
    {"age": [40, 50, np.nan, 90], "site": ["a", "a", "b", None], "one": "same", "flat": 1.0, "empty": np.nan}
)


def test_encodes_imputes_and_drops_what_is_constant():
    features = Preparer().fit(TABLE).transform(TABLE)
    assert features.names.tolist() == ["age", "site=missing", "site=b"]
    assert features.sources.tolist() == ["age", "site", "site"]
    assert features.values[2].tolist() == [0, 0, 1]


def test_an_unseen_level_counts_as_the_commonest():
    new = pd.DataFrame({"site": ["z", "a"], "age": 50})
    assert Preparer().fit(TABLE).transform(new).values.tolist() == [[0, 0, 0]] * 2


def test_a_coded_level_matches_whether_read_as_text_or_as_a_number():
    preparer = Preparer().fit(pd.DataFrame({"grade": ["1", "1", "2", "x"]}))
    assert preparer.transform(pd.DataFrame({"grade": [2.0, np.nan]})).values.tolist() == [[1, 0], [0, 0]]


def test_a_level_matches_in_any_letter_case():
    new = pd.DataFrame({"site": [" B", "b"], "age": 50})
    assert Preparer().fit(TABLE).transform(new).values.tolist() == [[0, 0, 1]] * 2


def test_a_gap_that_means_undetected_is_zero_in_new_rows_too():
    preparer = Preparer(omics=("gene",), omics_missing="undetected").fit(pd.DataFrame({"gene": [0, 4, 5, 6, 7]}))
    gap, zero, median = preparer.transform(pd.DataFrame({"gene": [np.nan, 0, 5]})).values[:, 0]
    assert gap == zero < median


def test_one_huge_value_moves_nothing_else():
    genes = pd.DataFrame({"gene": np.random.default_rng(0).normal(size=500)})
    genes.loc[0, "gene"] = 36893
    values = Preparer(omics=("gene",)).fit(genes).transform(genes).values[:, 0]
    assert values[0] == 5
    assert values[1:].std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (TABLE.drop(columns="age"), "lacks column age"),
        (TABLE.assign(age=["1", "old", "2", "3"]), "'age'.*row 2 has 'old'"),
        (TABLE.assign(age=np.inf), "age holds infinity"),
        (np.ones((2, 3)), "3 columns, but the model was fitted on 5"),
    ],
)
def test_unusable_columns_are_named(new, message):
    with pytest.raises(InputError, match=message):
        Preparer().fit(TABLE).transform(new)
