from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_subjects
from survtrack.files import limits
from survtrack.files.matrix import read_matrix
from tests.helpers import cohort_table

TABLE = cohort_table(20)
GENES = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)).round(4), TABLE["id"], ["TP53", "UNK", "EGFR"])


@settings(max_examples=60)
@given(
    some.lists(
        some.floats(width=32, allow_infinity=False, allow_nan=False) | some.floats(-1e4, 1e4), min_size=6, max_size=6
    ),
    some.sampled_from(["{!r}", "{:.3f}", "{:e}", "{:.25f}", '"{:g}"', " {:+.2E} ", "{:.0f}"]),
)
def test_the_parser_agrees_with_python(values, form):
    cells = [form.format(value) for value in values]
    Path("m.csv").write_text(f'gene,a,b,c,d\n"x, y",{",".join(cells[:3])},NA\n\nz,,{",".join(cells[3:])}')
    matrix, numbers = read_matrix("m.csv", DataConfig()), [float(cell.strip('"')) for cell in cells]
    assert matrix.side == [["x, y", "z"]]
    np.testing.assert_allclose(
        matrix.values.ravel(), np.float32([*numbers[:3], np.nan, np.nan, *numbers[3:]]), 2e-7, 1e-21
    )


def test_a_matrix_of_many_blocks_agrees_with_pandas():
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(900, 250))).add_prefix("s").add_prefix("g", axis=0)
    frame.mask(frame < 0.2).to_csv("m.tsv", sep="\t", na_rep="null")
    matrix = read_matrix("m.tsv", DataConfig())
    np.testing.assert_array_equal(matrix.values, frame.mask(frame < 0.2).to_numpy(np.float32))
    assert (matrix.side[0], matrix.header) == (frame.index.tolist(), frame.columns.tolist())


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("m.csv.gz", pd.DataFrame.to_csv),
        ("m.csv", lambda frame, name: frame.to_csv(name, sep=";", decimal=",", encoding="utf-16")),
        ("m.txt", lambda frame, name: frame.to_csv(name, sep="\t", index_label=False, quoting=2)),
        ("m.parquet", pd.DataFrame.to_parquet),
        ("m.xlsx", pd.DataFrame.to_excel),
    ],
)
def test_a_matrix_joins_either_way_round(read, turn, name, write):
    write(GENES[:4:-1].T if turn else GENES[:4:-1], name)
    cohort = read(TABLE, omics=name, features="omics")
    assert cohort.omics == tuple(cohort.features) == tuple(GENES)
    np.testing.assert_array_equal(cohort.features, GENES[5:].astype(np.float32))
    np.testing.assert_allclose(cohort.outcome.left, TABLE["time"][5:])
    assert "Subjects with no sample in the omics matrix: 5 left out, 15 remain." in cohort.notes


@pytest.mark.parametrize("mangle", [int, "X{}".format])
def test_ids_that_a_spreadsheet_or_r_has_changed_still_match(read, mangle):
    GENES.rename(index=mangle).T.set_axis([1, 2, 3]).to_csv("m.csv")
    np.testing.assert_allclose(read(TABLE, omics="m.csv").features["1"], GENES["TP53"], 1e-6)


def test_barcodes_map_to_patients_and_symbols_are_made_distinct(read):
    Path("m.txt").write_text(
        "Hugo_Symbol\tEntrez_Gene_Id\tTCGA-AA-0001-11A\tTCGA-AA-0001-02A\tTCGA-AA-0001-01B\tTCGA.AA.0002.01A.11R\t"
        "TCGA-AA-0003-11\nTP53\t7157\t1\t2\t3\t4\t5\n\t99\t6\t7\t8\t9\t10\nTP53\t1\t0\t0\t0\t0\t0\n\t\t0\t0\t0\t0\t0\n"
    )
    cohort = read(TABLE[:3].assign(id=[f"TCGA-AA-000{k}" for k in (1, 2, 3)], event=1), omics="m.txt", features="omics")
    assert cohort.features.to_dict("list") == {"TP53": [3, 4], "Entrez_Gene_Id 99": [8, 9]}
    assert "2 of them match a subject; 2 are normal tissue" in " ".join(cohort.notes)


def test_gaps_that_mean_undetected_become_zero_in_training_and_prediction(read):
    rng = np.random.default_rng(0)
    levels = pd.DataFrame(rng.lognormal(rng.normal(size=50), size=(20, 50)), TABLE["id"]).add_prefix("miR-")
    levels.mask(rng.random((20, 50)) < 0.5).to_csv("random.csv")
    assert read(TABLE, omics="random.csv", features="omics").features.isna().any(axis=None)
    levels.mask(levels < 1).to_csv("m.csv")
    cohort = read(TABLE, omics="m.csv", features="omics")
    np.testing.assert_allclose(cohort.features, levels.mask(levels < 1, 0), 1e-6)
    assert "taken to mean undetected" in " ".join(cohort.notes)
    assert read(TABLE, omics="m.csv", features="omics", omics_missing="unknown").features.isna().any(axis=None)
    levels.mask(levels < 1)[:1].T.to_csv("one.csv")
    _, new = read_subjects(DataConfig(table="cohort.csv", omics="one.csv"), cohort.recipe, [])
    pd.testing.assert_frame_equal(new[cohort.features.columns], cohort.features[:1])


def test_features_can_be_limited_to_those_that_other_matrices_have(read):
    GENES.to_csv("m.csv")
    GENES[["EGFR", "TP53"]].T.to_csv("other.csv")
    assert read(TABLE, omics="m.csv", shared_with="other.csv").omics == ("TP53", "EGFR")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,a,b\nTP53,1,2\n", "No label of m.csv"),
        ("gene,0001,0001\nTP53,1,2\n", "repeats sample 0001"),
        ("gene,0000,0001\nA,1,2\nB,1,high\n", "column '0001': data row 2 has 'high'"),
        ("gene,0000,0001\nA,1,2\nB,1\nC,1,2\n", "line 3 has 2 fields"),
        ("ENSG01\t16108\nENSG02\t0\n", "one sample's counts"),
        ("gene,TCGA-AA-0001-11,TCGA-AA-0002-11\nA,1,2\n", "only normal tissue"),
    ],
)
def test_a_bad_matrix_names_its_fault(read, text, message):
    Path("m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(TABLE, omics="m.csv")


@pytest.mark.parametrize("limit", ["matrix rows or columns", "matrix cells", "unpacked matrix bytes"])
def test_past_a_limit_a_matrix_is_refused(read, monkeypatch, limit):
    GENES.to_csv("m.csv")
    monkeypatch.setitem(limits.MOST, limit, 10)
    with pytest.raises(InputError, match=f"limit of 10 {limit}"):
        read(TABLE, omics="m.csv")
