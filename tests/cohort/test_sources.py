"""Known downloads: real ones where they are public, and made-up look-alikes."""

import re
import tarfile

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError, run_study
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_subjects

pytestmark = pytest.mark.usefixtures("bare_reports")

OUTCOME_BEARING = re.compile(
    r"(?i)death|vital|follow|^_?(os|dfs|rfs)|_event|(tumor|cancer)_status|outcome|^treatment|radi|therapy|chemo|consent"
)
GBM = "gdc/clinical.project-TCGA-GBM.2020-08-14.tar.gz"


def xena_counts(path, time, event):
    table = pd.read_csv(path, sep="\t")
    patients = table[(table["sample"].str[13:15] == "01") & (table[time] >= 0)].groupby("_PATIENT")[event].max()
    return len(patients), patients.sum()


def gdc_counts(path):
    with tarfile.open(path) as archive:
        cases = pd.read_csv(archive.extractfile("clinical.tsv"), sep="\t", na_values="'--").groupby("case_id").first()
    dead = (cases["vital_status"] == "Dead") & cases["days_to_death"].notna()
    return dead.sum() + ((cases["vital_status"] == "Alive") & cases["days_to_last_follow_up"].notna()).sum(), dead.sum()


@pytest.mark.parametrize(
    ("name", "counts", "unit"),
    [
        ("cbioportal/paad_tcga/data_clinical_patient.txt", (185, 100), "months"),
        ("gdc/TCGA-PAAD/clinical.tsv", (185, 100), "days"),
        (GBM, gdc_counts, "days"),
        ("cgga/CGGA.mRNAseq_693_clinical.20200506.txt", (657, 394), "days"),
        ("xena/KIRC_clinicalMatrix.gz", (535, 177), "days"),
        ("xena/TCGA-COAD.survival.tsv", lambda path: xena_counts(path, "OS.time", "OS"), "days"),
        ("xena/TCGA-BRCA.survival.tsv.gz", lambda path: xena_counts(path, "_OS", "_OS_IND"), "days"),
    ],
)
def test_a_download_runs_unedited(read, real_data, name, counts, unit):
    path = real_data / "as_downloaded" / name
    cohort = read(path)
    assert (len(cohort), cohort.outcome.event.sum()) == (counts(path) if callable(counts) else counts)
    assert cohort.outcome.unit == unit
    assert "known source" in " ".join(cohort.notes)
    assert not list(filter(OUTCOME_BEARING.search, cohort.features))
    models = "cox" if cohort.features.shape[1] else []
    study = {"models": models, "folds": 2, "trials": 0, "jobs": 1, "tracking.enabled": False}
    study["analyses"] = dict.fromkeys(["cohort_table", "hazard_ratios", "permutation_importance"], False)
    result = run_study(path, "out", **study)
    assert not result.failures
    assert result.means["c_index"].max() < 0.82


def test_a_download_joins_its_matrix(read, real_data):
    folder = real_data / "as_downloaded" / "xena"
    cohort = read(folder / "KIRC_clinicalMatrix.gz", omics=str(folder / "KIRC_miRNA_HiSeq_gene.gz"), features="omics")
    assert (len(cohort), cohort.outcome.event.sum()) == (238, 72)
    matrix = pd.read_csv(folder / "KIRC_miRNA_HiSeq_gene.gz", sep="\t", index_col=0)
    np.testing.assert_allclose(cohort.features, matrix[[f"{i}-01" for i in cohort.ids]].T.fillna(0), 1e-6)


def test_a_download_with_no_outcome_says_so(read, real_data):
    with pytest.raises(InputError, match="lacks the outcome columns of its source"):
        read(real_data / "as_downloaded/gdc/TCGA-PAAD/follow_up.tsv")


def test_another_endpoint_of_a_source_leaves_the_usual_one_out(read):
    table = pd.DataFrame(
        {"PATIENT_ID": list("abc"), "OS_STATUS": "0:LIVING", "OS_MONTHS": [9, 8, 7], "AGE": [50, 60, 70]}
    ).assign(DFS_STATUS="1:Recurred/Progressed", DFS_MONTHS=[6, 3, -1])
    cohort = read(table, time="DFS_MONTHS", event="DFS_STATUS", time_unit="years")
    assert (cohort.outcome.left.tolist(), list(cohort.features)) == ([0.5, 0.25], ["AGE"])
    assert "A time is negative: 1 left out, 2 remain." in cohort.notes
    with pytest.raises(InputError, match="Say which columns"):
        read(table, source="none")


def test_sample_barcodes_give_one_row_a_patient_in_any_table(read):
    ids = ["TCGA-AA-0001-11A", "TCGA-AA-0001-01B", "TCGA-AA-0001-01A", "TCGA-AA-0002-06A", "TCGA-AA-0003-01A"]
    table = pd.DataFrame({"id": ids, "time": 5, "event": 1})
    assert read(table).ids.tolist() == [ids[2], ids[4]]
    assert read(table, sample_types="1,6").ids.tolist() == ids[2:]


def test_a_seer_case_listing(read):
    age, size, race = "Age recode with single ages and 90+", "CS tumor size (2004-2015)", "Race recode (W, B, AI, API)"
    table = pd.DataFrame(
        {
            "Patient ID": ["00000001", "00000002", "00000002", "00000003", "00000004", "00000005"],
            age: ["65 years", "90+ years", "90+ years", "07 years", "50 years", "41 years"],
            race: ["White", "Black", "Black", "Unknown", "White", "White"],
            "Histologic Type ICD-O-3": [8140, 8500, 8140, 8140, 8500, 8140],
            size: ["025", "999", "010", "Blank(s)", "991", "130"],
            "Chemotherapy recode (yes, no/unk)": ["Yes", "No/Unknown"] * 3,
            "Sequence number": ["One primary only", "1st of 2 or more primaries"] * 3,
            "Survival months": ["0012", "0000", "0000", "0100", "Unknown", "0007"],
            "Vital status recode (study cutoff used)": ["Dead", "Dead", "Dead", "Alive", "Dead", "Alive"],
            "SEER cause-specific death classification": "Alive or dead of other cause",
        }
    )
    cohort = read(table)
    assert cohort.ids.tolist() == ["00000001", "00000002", "00000003", "00000005"]
    assert (cohort.outcome.left.tolist(), cohort.outcome.event.sum(), cohort.outcome.unit) == (
        [12, 0, 100, 7],
        2,
        "months",
    )
    assert list(cohort.features) == [age, race, "Histologic Type ICD-O-3", size]
    np.testing.assert_array_equal(cohort.features[[age, size]].T, [[65, 90, 7, 41], [25, np.nan, np.nan, 130]])
    assert cohort.features["Histologic Type ICD-O-3"].dtype == "category"
    assert race not in read(table, drop=f"{race},{size}").features
    table.iloc[:, :5].to_csv("new.csv", index=False)
    _, new = read_subjects(DataConfig(table="new.csv"), cohort.recipe, [])
    np.testing.assert_array_equal(new[size], [25, np.nan, np.nan, np.nan, 130])


def adni_visits():
    """Yearly diagnoses: 1 is normal, 2 MCI, 3 dementia and 0 not made."""
    courses = {1: [2, 2, 3, 3], 2: [2, 0, 2, 1], 3: [1, 2, 3], 4: [3, 3], 5: [2], 6: [2, 0, 3, 2]}
    rows = [(rid, k, stage, course[0]) for rid, course in courses.items() for k, stage in enumerate(course)]
    visits = pd.DataFrame(rows, columns=["RID", "k", "stage", "first"])[::-1]
    return visits.assign(EXAMDATE=pd.Timestamp("2006-03-01") + pd.to_timedelta(365 * visits["k"], "D"))


def assert_conversions(cohort):
    found = dict(zip(cohort.ids, np.c_[cohort.outcome.left, cohort.outcome.right].tolist(), strict=True))
    assert found == {"1": [365, 730], "2": [1095, np.inf], "6": [0, 730]}


def test_adnimerge(read):
    visits = adni_visits()
    table = visits[["RID", "EXAMDATE"]].assign(
        VISCODE=[f"m{12 * k}" if k else "bl" for k in visits["k"]],
        DX_bl=visits["first"].map({1: "CN", 2: "LMCI", 3: "AD"}),
        DX=visits["stage"].map({1: "CN", 2: "MCI", 3: "Dementia"}).mask((visits["RID"] == 6) & (visits["k"] == 0)),
        MMSE=30 - visits["RID"] - visits["k"],
        MMSE_bl=30 - visits["RID"],
        ABETA=visits["RID"].map({1: "741.5", 2: ">1700", 6: "<200"}),
        Years_bl=visits["k"],
    )
    cohort = read(table)
    assert_conversions(cohort)
    assert cohort.features.to_dict("list") == {"MMSE": [24, 28, 29], "ABETA": [200, 1700, 741.5]}
    ids, new = read_subjects(DataConfig(table="cohort.csv"), cohort.recipe, [])
    assert dict(zip(ids, new["MMSE"], strict=True)) == {"1": 29, "2": 28, "5": 25, "6": 24}


def test_dxsum_with_a_column_for_each_phase(read):
    visits = adni_visits()
    stage, k = visits["stage"].replace(0, -4), visits["k"]
    table = visits[["RID"]].assign(
        EXAMDATE=visits["EXAMDATE"].mask(k == 3),
        USERDATE=visits["EXAMDATE"],
        DXCURREN=stage.where(k < 2),
        DXCHANGE=stage.replace(3, 5).where(k == 2),
        DIAGNOSIS=stage.where(k == 3),
    )
    cohort = read(table)
    assert_conversions(cohort)
    assert cohort.features.empty


@pytest.mark.parametrize("name", ["Tumor Size Over Time Recode (1988+)", "EOD 10 - size (1988-2003)"])
def test_every_tumour_size_of_seer_has_its_codes(read, name):
    table = pd.DataFrame({"Survival months": [5, 9, 7], "Vital status recode (study cutoff used)": "Dead"})
    np.testing.assert_array_equal(read(table.assign(**{name: [25, 999, 990]})).features[name], [25, np.nan, np.nan])
