"""TCGA barcodes, in which TCGA-AB-1234-01A is a sample of type 01 from patient TCGA-AB-1234."""

import pandas as pd

PATIENT_LENGTH = 12
SAMPLE_LENGTH = 15
VIAL_LENGTH = 16
NORMAL_TYPES = range(10, 20)

_SAMPLE = r"(?i)TCGA[-._]\w\w[-._]\w{4}[-._]\d\d"


def sample_types(labels: pd.Series) -> pd.Series:
    """The type of each sample barcode, and NaN for any other label."""
    text = labels.astype("string[pyarrow]")
    is_sample = text.str.match(_SAMPLE).fillna(False).astype(bool)
    return text.where(is_sample).str.slice(PATIENT_LENGTH + 1, SAMPLE_LENGTH).astype("Float64").astype(float)
