import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.options import typed_by_block
from survtrack.cohort.reading import read_cohort, read_subjects
from survtrack.files.gene_sets import read_gene_sets
from survtrack.study.design.loading import load_config
from tests.blocks import block_cohort, joined, write_files

TABLES, Y = block_cohort(60, noise=12)
CLINICAL = TABLES["clinical"].assign(time=Y.left, event=Y.event.astype(int)).reset_index()
ENSEMBL = [f"ENSG{number:011d}" for number in range(12)]


def cohort_of(tables, **options):
    return read_cohort(DataConfig(**write_files(tables, Y, Path()), **options))


def test_everyone_is_kept_and_a_block_that_they_lack_is_empty():
    tables = TABLES | {"protein": TABLES["protein"][:9:-1], "rna": TABLES["rna"][5:]}
    cohort = cohort_of(tables)
    expected, blocks = joined(tables)
    assert cohort.blocks == blocks
    assert cohort.omics == (*blocks["protein"], *blocks["rna"])
    np.testing.assert_allclose(cohort.features, expected.sort_index(), 1e-6)
    assert "who lack it, and are kept: 10 of 60" in " ".join(cohort.notes)


def test_each_block_has_its_own_meaning_of_a_gap_in_training_and_after():
    rna = TABLES["rna"].mask(TABLES["rna"] < 100).astype(float)
    rna.iloc[0] = np.nan
    tables = TABLES | {"rna": rna[:-1], "protein": TABLES["protein"].mask(TABLES["protein"] > 2)}
    cohort = cohort_of(tables, omics_missing={"rna": "undetected"})
    assert cohort.recipe.omics_missing == {"protein": "unknown", "rna": "undetected"}
    np.testing.assert_array_equal(cohort.features.filter(like="rna:")[1:-1], rna[1:-1].fillna(0))
    assert cohort.features.filter(like="rna:").iloc[[0, -1]].isna().all(axis=None)
    assert cohort.features.filter(like="protein:").isna().any(axis=None)
    new = DataConfig(**write_files(tables, Y, Path()), omics_missing={"protein": "unknown"})
    pd.testing.assert_frame_equal(read_subjects(new, cohort.recipe, [])[1][cohort.features.columns], cohort.features)


def test_a_blocks_name_stands_for_its_columns():
    assert list(cohort_of(TABLES, features="age,protein,rna:G3").features)[-2:] == ["protein:G7", "rna:G3"]
    assert list(cohort_of(TABLES, drop="protein").blocks) == ["rna"]


def test_a_block_that_only_the_dead_have_is_refused_and_a_leaking_column_left_out():
    with pytest.raises(InputError, match=r"Block protein is filled or empty according to the event.*--keep protein"):
        cohort_of(TABLES | {"protein": TABLES["protein"][Y.event]})
    assert len(cohort_of(TABLES | {"protein": TABLES["protein"][Y.event]}, keep="protein").omics) == 20
    leaking = TABLES["protein"].assign(G0=Y.left, OS_STATUS=0.5)[10:]
    assert set(cohort_of(TABLES | {"protein": leaking}).left_out) == {"protein:G0", "protein:OS_STATUS"}


def test_unlabeled_subjects_may_lack_a_block_too():
    data = write_files(TABLES | {"protein": TABLES["protein"][:55]}, Y, Path())
    CLINICAL.assign(time=CLINICAL["time"][:50], event=CLINICAL["event"][:50]).to_csv("clinical.csv", index=False)
    unlabeled = read_cohort(DataConfig(**data, use_unlabeled=True)).unlabeled
    assert unlabeled["protein:G0"].isna().tolist() == [False] * 5 + [True] * 5


def test_paths_of_blocks_in_a_study_file_are_relative_to_it():
    Path("far").mkdir()
    Path("far/study.yaml").write_text("data: {table: t.csv, omics: {rna: r.csv}, shared_with: {rna: 'a.csv,b.csv'}}")
    data = load_config("far/study.yaml", typed_by_block("omics", ["dna=d.csv"])).data
    assert data.files == {"table": "far/t.csv", "omics.rna": "far/r.csv", "omics.dna": "d.csv"}
    assert data.shared_with == {"rna": ["far/a.csv", "far/b.csv"]}


def test_a_file_in_a_folder_with_an_equals_sign_is_no_named_block():
    Path("batch=1").mkdir()
    Path("batch=1/m.csv").touch()
    assert typed_by_block("omics", ["batch=1/m.csv"]) == {"data.omics": "batch=1/m.csv"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--omics rna=a --omics rna=b", "given twice"),
        ("--omics rna=a --omics b", "with a block's name and without"),
        ("--omics rna=", "has no value"),
        ("--omics clinical=a", "cannot be called 'clinical'"),
        ("--omics rna=a --omics-missing rnaa=unknown", "Did you mean 'rna'"),
        ("--omics rna=a --omics dna=b --symbols s", "--symbols rna=FILE"),
    ],
)
def test_a_mistake_in_the_options_is_named(cli, words, message):
    code, _, errors = cli("inspect", "gbsg2", *words.split())
    assert code and message in errors


def test_ids_become_symbols_whatever_their_versions(read):
    counts = TABLES["rna"].iloc[:, :5].set_axis([f"{name}.7" for name in ENSEMBL[:5]], axis=1)
    symbols = ["TP53", "EGFR", "TP53", "A /// B", None]
    annotation = {"Gene type": "coding", "Gene name": symbols, "Gene stable ID": [f"{e}.12" for e in ENSEMBL[:5]]}
    pd.DataFrame(annotation).to_csv("symbols.tsv", sep="\t", index=False)
    for values, merge in ((counts, np.sum), (np.log2(counts), np.mean)):
        values.T.to_csv("m.csv")
        features = read(CLINICAL, omics="m.csv", symbols="symbols.tsv", features="omics").features
        assert list(features) == ["TP53", "EGFR", *counts.columns[3:]]
        np.testing.assert_allclose(features["TP53"], merge(values.to_numpy()[:, [0, 2]], axis=1), 1e-6)


def test_a_table_of_symbols_may_have_no_header_and_must_fit_the_matrix(read):
    TABLES["rna"].iloc[:, :3].set_axis(["7157", "1956", "0042"], axis=1).T.to_csv("m.csv")
    Path("pairs.csv").write_text("7157,TP53\n1956,EGFR\n0042,X1\n0042,X2\n")
    cohort = read(CLINICAL, omics={"rna": "m.csv"}, symbols="pairs.csv")
    assert cohort.omics == ("rna:TP53", "rna:EGFR", "rna:0042")
    Path("pairs.csv").write_text("probe,symbol\n1_at,TP53\n")
    with pytest.raises(InputError, match=r"No column of pairs.csv has the matrix's ids"):
        read(CLINICAL, omics="m.csv", symbols="pairs.csv")


def test_other_matrices_and_gene_sets_may_have_other_versions(read):
    ours = [f"{name}.1" for name in ENSEMBL]
    TABLES["rna"].set_axis(ours, axis=1).to_csv("m.csv")
    TABLES["rna"].iloc[:, :2].set_axis([ENSEMBL[3], f"{ENSEMBL[5]}.20"], axis=1).to_csv("other.csv")
    assert read(CLINICAL, omics="m.csv", shared_with="other.csv").omics == (ours[3], ours[5])
    Path("sets.gmt").write_text(f"set\tabout\t{ENSEMBL[3]}\t{ENSEMBL[5]}.20\n")
    assert read_gene_sets("sets.gmt", ours) == {"set": [ours[3], ours[5]]}


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix])
def test_anndata_gives_the_matrix_and_the_table(read, stored):
    anndata = pytest.importorskip("anndata")
    samples = CLINICAL.set_index("id").rename_axis(None).assign(arm=pd.Categorical(["a", "b"] * 30))
    genes = pd.DataFrame(index=TABLES["rna"].columns)
    anndata.AnnData(stored(TABLES["rna"].to_numpy()), samples, genes).write_h5ad("cohort.h5ad")
    cohort = read("cohort.h5ad", omics="cohort.h5ad")
    assert cohort.ids.tolist() == samples.index.tolist()
    assert list(cohort.features) == ["age", "weight", "arm", *genes.index]
    np.testing.assert_array_equal(cohort.features[genes.index], TABLES["rna"])
    np.testing.assert_array_equal(cohort.outcome.left, Y.left)
    Path("bad.h5ad").write_text("id,x")
    with pytest.raises(InputError, match=r"no readable .h5ad file"):
        read("bad.h5ad")


def series_matrix(values, sep="\t"):
    """Every third sample has no grade, so that its later characteristics stand one line higher."""

    def line(key, cells):
        return sep.join([key, *(f'"{cell}"' for cell in cells)])

    accessions = [f"GSM{100 + number}" for number in range(60)]
    tags = [
        [f"grade: {'AB'[row.Index % 2]}"] * (row.Index % 3 > 0)
        + [f"age: {row.age}", f"os (1:dead): {row.event}", f"os.time: {row.time}", ""]
        for row in CLINICAL.itertuples()
    ]
    return "\n".join(
        [
            line("!Series_title", ["Tumours, and more"]),
            "",
            line("!Sample_title", CLINICAL["id"]),
            line("!Sample_geo_accession", accessions),
            *(line("!Sample_characteristics_ch1", cells) for cells in zip(*tags, strict=False)),
            line("!Sample_contact_name", ["A,,B"] * 60),
            "!series_matrix_table_begin",
            line('"ID_REF"', accessions),
            *(sep.join([f'"{probe}_at"', *map(str, own)]) for probe, own in values.items()),
            "!series_matrix_table_end" + sep * 60 * (sep == ","),
            "",
        ]
    )


@pytest.mark.parametrize("sep", ["\t", ","])
def test_a_geo_series_matrix_gives_the_matrix_and_the_table(read, sep):
    Path("GSE1.txt.gz").write_bytes(gzip.compress(series_matrix(TABLES["protein"], sep).encode()))
    cohort = read("GSE1.txt.gz", omics="GSE1.txt.gz", time="os.time", event="os (1:dead)")
    assert cohort.ids[0] == "GSM100"
    assert list(cohort.features) == ["age", "grade", *(f"G{j}_at" for j in range(8))]
    assert cohort.features["grade"].isna().sum() == 20
    np.testing.assert_allclose(cohort.features["age"], CLINICAL["age"])
    np.testing.assert_allclose(cohort.features[list(cohort.omics)], TABLES["protein"], 1e-6)
    np.testing.assert_array_equal(cohort.outcome.event, Y.event)


def test_a_series_with_no_values_points_to_its_supplementary_file(read):
    Path("GSE2.txt").write_text(series_matrix({}))
    outcome = {"time": "os.time", "event": "os (1:dead)"}
    with pytest.raises(InputError, match=r"holds no values.*--id title"):
        read("GSE2.txt", omics="GSE2.txt", **outcome)
    TABLES["rna"].T.to_csv("counts.csv")
    assert len(read("GSE2.txt", omics="counts.csv", id="title", **outcome).omics) == 12
    Path("GSE2.txt").write_text(series_matrix({})[:900])
    with pytest.raises(InputError, match="ends before"):
        read("GSE2.txt", **outcome)
