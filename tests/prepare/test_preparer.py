import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from survtrack import InputError
from survtrack.prepare.preparer import Preparer
from tests.helpers import simulate

TABLE = pd.DataFrame(
    {"age": [40, 50, np.nan, 90], "site": ["a", "a", "b", None], "one": "same", "flat": 1.0, "empty": np.nan}
).iloc[[0, 1, 2, 3] * 5]


def test_encodes_imputes_and_drops_what_is_constant():
    features = Preparer().fit(TABLE).transform(TABLE)
    assert features.names.tolist() == ["age", "site=missing", "site=b"]
    assert features.sources.tolist() == ["age", "site", "site"]
    assert features.values[2].tolist() == [0, 0, 1]


def test_an_unseen_level_counts_as_missing_or_else_as_the_average():
    new = pd.DataFrame({"site": ["z", None, "a"], "age": 50})
    assert Preparer().fit(TABLE).transform(new).values[:, 1:].tolist() == [[1, 0], [1, 0], [0, 0]]
    complete = Preparer().fit(TABLE.fillna({"site": "a"}))
    assert complete.transform(new).values[:, 1].tolist() == [0.25, 0.25, 0]


def test_rare_labels_form_a_pool_that_takes_new_ones():
    training = pd.DataFrame({"site": ["a"] * 9 + ["b"] * 5 + ["c"] * 4 + ["d"] * 2})
    features = Preparer().fit(training).transform(pd.DataFrame({"site": ["c", "d", "new", "b"]}))
    assert features.names.tolist() == ["site=(rare labels)", "site=b"]
    assert features.values.tolist() == [[1, 0], [1, 0], [1, 0], [0, 1]]


def test_a_label_is_rare_by_its_subjects_and_not_by_its_centres():
    table = pd.DataFrame({"note": ["private"] * 6 + ["usual"] * 54 + ["other"] * 60})
    patients, centres = np.arange(120) // 3, np.arange(120) % 3
    assert Preparer().fit(table, groups=patients).names_.tolist() == ["note=usual"]
    assert Preparer().fit(table, groups=centres).names_.tolist() == ["note=usual", "note=private"]


@pytest.mark.parametrize("groups", [np.arange(686) % 30, np.append(np.arange(586) % 8, 30 + np.arange(100))])
def test_a_label_of_many_patients_in_a_few_of_many_centres_is_not_rare(groups):
    table = pd.DataFrame({"regimen": np.select([groups < 4, groups < 8], ["FEC", "TAC"], "CMF")})
    assert sorted(Preparer().fit(table, groups=groups).categories_["regimen"].levels) == ["CMF", "FEC", "TAC"]


def test_one_of_many_centres_is_not_one_subject():
    centres = np.arange(686) % 30
    table = pd.DataFrame({"regimen": np.where(centres == 0, "FEC", "CMF")})
    assert Preparer().fit(table, groups=centres).names_.tolist() == ["regimen=FEC"]


@pytest.mark.parametrize("visits", [1, 10])
def test_a_number_that_few_subjects_have_is_left_out(visits):
    subjects = np.arange(40 * visits) // visits
    table = pd.DataFrame({"four": np.where(subjects < 4, subjects, np.nan)})
    table["five"] = np.where(subjects < 5, subjects, np.nan)
    assert Preparer().fit(table, groups=subjects).numeric_ == ["five"]


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda X: pl.from_pandas(X).lazy(), pa.table, dict])
def test_every_kind_of_table_is_matched_by_name(convert):
    X, _ = simulate(60)
    expected = Preparer().fit(X).transform(X).values
    np.testing.assert_array_equal(Preparer().fit(X).transform(convert(X.iloc[:, ::-1])).values, expected)
    np.testing.assert_array_equal(Preparer().fit(convert(X)).transform(X.iloc[:, ::-1]).values, expected)


def test_a_coded_level_matches_whether_read_as_text_or_as_a_number():
    preparer = Preparer().fit(pd.DataFrame({"grade": ["1", "1", "2", "x"] * 5}))
    assert preparer.transform(pd.DataFrame({"grade": [2.0, np.nan]})).values.tolist() == [[1, 0], [0.25, 0.25]]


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
        (TABLE.assign(age=["1", "old", "2", "3"] * 5), "'age'.*row 2 has 'old'"),
        (TABLE.assign(age=np.inf), "age holds infinity"),
        (np.ones((2, 3)), "3 features, but the model is expecting 5"),
    ],
)
def test_unusable_columns_are_named(new, message):
    with pytest.raises(InputError, match=message):
        Preparer().fit(TABLE).transform(new)
