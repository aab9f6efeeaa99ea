import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.prepare.preparer import Preparer
from tests.blocks import block_cohort, joined


def prepared(table, **settings):
    features = Preparer(**settings).fit(table).transform(table)
    return pd.DataFrame(features.values, table.index, features.names)


@pytest.mark.parametrize("seed", range(3))
def test_each_block_is_prepared_as_it_would_be_alone_on_the_subjects_who_have_it(seed):
    rng = np.random.default_rng(seed)
    tables = block_cohort(60, 80, seed)[0]
    tables["methylation"] = pd.DataFrame(rng.beta(1, 2, (60, 70)), tables["rna"].index).add_prefix("cg")
    tables["mirna"] = (block_cohort(60, 55, seed + 9)[0]["rna"] * rng.integers(0, 40, 55)).astype(float)
    tables |= {name: own[rng.random(60) < 0.7] for name, own in tables.items() if name != "clinical"}
    table, blocks = joined(tables)
    together = prepared(table, blocks=blocks)
    for name, columns in blocks.items():
        alone = prepared(table.loc[tables[name].index, list(columns)], omics=columns)
        pd.testing.assert_frame_equal(together.loc[alone.index].filter(regex=f"^{name}:"), alone)
        assert not together.drop(alone.index)[alone.columns].any(axis=None)
    assert list(Preparer(blocks=blocks).fit(table).normalisers_) == ["rna", "mirna"]


def test_settings_can_differ_by_block():
    tables = block_cohort(40, 60)[0]
    table, blocks = joined(tables | {"mirna": tables["rna"]})
    preparer = Preparer(blocks=blocks, counts={"mirna": False}, min_count={"rna": 330}, min_share={"rna": 0.4})
    kept = {name: own.sum() for name, own in preparer.fit(table).numeric_blocks().items()}
    assert list(preparer.normalisers_) == ["rna"]
    assert 0 < kept["rna"] < kept["mirna"] == 60
    assert set(Preparer(blocks=blocks, columns=("clinical", "protein")).fit(table).names_) == {
        *tables["clinical"],
        *blocks["protein"],
    }


def test_a_gap_is_zero_only_in_a_block_that_says_so_and_a_subject_who_has_it():
    table = pd.DataFrame(np.tile(np.arange(1.0, 10), (4, 1)).T, columns=["a1", "a2", "b1", "b2"])
    preparer = Preparer(blocks={"a": ("a1", "a2"), "b": ("b1", "b2")}, omics_missing={"a": "undetected"}).fit(table)
    new = pd.DataFrame([[np.nan, 2, np.nan, 2], [np.nan, np.nan, 2, 2]], columns=table.columns)
    np.testing.assert_array_equal(preparer.unscaled(new), [[0, 2, np.nan, 2], [np.nan, np.nan, 2, 2]])


def test_a_mutation_of_under_five_subjects_is_left_out():
    table = pd.DataFrame({f"m{count}": np.arange(30) < count for count in (1, 4, 5, 25, 26)}).astype(float)
    assert Preparer(blocks={"mutations": tuple(table)}).fit(table).numeric_ == ["m5", "m25"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_count": {"rnaa": 1}}, "no block 'rnaa'. Did you mean 'rna'"),
        ({"columns": ("clinical", "dna")}, "no block 'dna'"),
        ({"blocks": {"a": ("age",), "b": ("age",)}}, "age is in two blocks"),
        ({"blocks": {"clinical": ("age",)}}, "cannot be called clinical"),
        ({"min_count": {"rna": 1e9}}, "Block rna: No gene"),
    ],
)
def test_a_mistake_names_its_block(settings, message):
    table, blocks = joined(block_cohort(20, 60)[0])
    with pytest.raises(InputError, match=message):
        Preparer(**{"blocks": blocks} | settings).fit(table)
