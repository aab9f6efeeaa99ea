"""The sources that are recognised by their header."""

from survtrack.cohort.sources.source import Deaths, FollowUp, Source, Stages

# The first three serve TCGA's clinical forms, under much the same names.
_FORMS_LATER = (
    r"death|vital_status|survival|follow_?up|last_(contact|known|alive|communication)|new_(tumor|neoplasm)|recurr|progress|"
    r"^(os|dfs|dfi|dss|pfs|pfi|rfs)(_|$)|disease_free|disease_specific|^(event|time_to_event)|"
    r"(tumor|neoplasm|cancer)_status|outcome|response|days_to_(?!birth)|consent|^additional_|"
    r"^(?!.*(prior|history|neoadj)).*(radiation|therapy|treatment|adjuvant|pharmaceutical|_tx_|postoperative)|"
    # A performance score is often one of a later visit, and a Karnofsky score of 0 means dead.
    r"karnofsky|ecog|eastern_cancer|performance_status"
)
_FORMS_CLERICAL = (
    r"(^|_)(id|uuid|barcode)(_|$)|form_completion|spective_|project_code|disease_code|source_site|file_name|"
    r"obfuscated|_datetime$|^([a-z]+s_|demographic_|project_)?state$|edition|system_version|days_to_birth|sample_type|vial_number|is_ffpe|"
    r"oct_embedded|^integration$|^patient$|redaction|in_pancanpathways|classification_of_tumor|is_primary_disease"
)

_GDC = Source(
    "GDC clinical file",
    signatures=(("case_id", "case_submitter_id"), ("cases.case_id", "cases.submitter_id")),
    ids=("case_submitter_id", "cases.submitter_id", "submitter_id"),
    outcomes=tuple(
        {
            "time": f"{person}days_to_death",
            "last_seen": f"{diagnosis}days_to_last_follow_up",
            "event": f"{person}vital_status",
            "event_value": "Dead",
            "time_unit": "days",
        }
        for person, diagnosis in (("", ""), ("demographic.", "diagnoses."))
    ),
    later=rf"{_FORMS_LATER}|^treatments_|therapeutic|regimen|initial_disease_status",
    clerical=_FORMS_CLERICAL,
    secondary={"diagnoses.diagnosis_is_primary_disease": "false"},
    follow_up=FollowUp("follow_up.tsv", ("follow_ups.days_to_follow_up", "days_to_follow_up")),
)

_CBIOPORTAL = Source(
    "cBioPortal clinical file",
    signatures=(
        ("PATIENT_ID", "OS_STATUS", "OS_MONTHS"),
        ("Patient ID", "Overall Survival Status", "Overall Survival (Months)"),
    ),
    ids=("PATIENT_ID",),
    outcomes=(
        {"time": "OS_MONTHS", "event": "OS_STATUS", "time_unit": "months"},
        {"time": "Overall Survival (Months)", "event": "Overall Survival Status", "time_unit": "months"},
        *({"time": f"{end}_MONTHS", "event": f"{end}_STATUS", "time_unit": "months"} for end in ("DFS", "PFS", "DSS")),
    ),
    later=rf"{_FORMS_LATER}|samples_per_patient|sample_count",
    clerical=_FORMS_CLERICAL,
    samples=("SAMPLE_ID",),
)

_XENA = Source(
    "UCSC Xena table",
    signatures=tuple(
        (sample, "_PATIENT", time) for sample in ("sample", "sampleID") for time in ("OS.time", "_TIME_TO_EVENT")
    ),
    ids=("_PATIENT", "sample", "sampleID"),
    outcomes=(
        {"time": "OS.time", "event": "OS", "time_unit": "days"},
        {"time": "_TIME_TO_EVENT", "event": "_EVENT", "time_unit": "days"},
        {"time": "_OS", "event": "_OS_IND", "time_unit": "days"},
        *({"time": f"{end}.time", "event": end, "time_unit": "days"} for end in ("DSS", "PFI", "DFI", "RFS")),
    ),
    later=_FORMS_LATER,
    clerical=rf"{_FORMS_CLERICAL}|^sample$",
    samples=("sampleID", "sample"),
)

_CGGA = Source(
    "CGGA clinical file",
    signatures=(("CGGA_ID", "PRS_type"), ("CGGA_ID", "OS")),
    ids=("CGGA_ID",),
    outcomes=tuple(
        {"time": "OS", "event": event, "event_value": "1", "time_unit": "days"}
        for event in ("Censor (alive=0; dead=1)", "Censor")
    ),
    later=r"^(os$|censor|radio_status|chemo_status)",
)

_SEER_STATUS = "Vital status recode (study cutoff used)"
_SEER_CAUSE = "SEER cause-specific death classification"
_SEER_OTHER_CAUSE = "SEER other cause of death classification"
_SEER_NO_EVENT = "Alive or dead of other cause"
_SEER = Source(
    "SEER*Stat case listing",
    signatures=(("Survival months", _SEER_STATUS), ("Survival months", _SEER_CAUSE)),
    ids=("Patient ID",),
    outcomes=(
        {"time": "Survival months", "event": _SEER_STATUS, "event_value": "Dead", "time_unit": "months"},
        {
            "time": "Survival months",
            "event": _SEER_CAUSE,
            "event_value": "Dead (attributable to this cancer dx)",
            "censored": [_SEER_NO_EVENT],
            "time_unit": "months",
        },
    ),
    # "1st of 2 or more primaries" says that the patient lived to have a second.
    later=(
        r"survival|vital_status|death|^cod_|follow_?up|^rx_summ|^(radiation|chemotherapy)_recode|surgery|"
        r"to_treatment|sequence_number|^total_number_of|record_number|reporting_source"
    ),
    missing_codes={r"tumor_size|^eod.*_size": range(989, 1000), r"^regional_nodes": range(95, 100)},
    # SEER gives no cause of death for some tumours, whether the patient lives or not.
    missing_labels={_SEER_CAUSE: "n/a.*", _SEER_OTHER_CAUSE: "n/a.*"},
    categories=r"histologic_type|^primary_site|^rx_summ|^cs_(extension|lymph_nodes|mets)",
    deaths=Deaths(
        events=(_SEER_CAUSE,),
        options=(
            {"competing_event": _SEER_STATUS},
            {
                "competing_event": _SEER_OTHER_CAUSE,
                "censored": [_SEER_NO_EVENT, f"{_SEER_OTHER_CAUSE}=Alive or dead due to cancer"],
            },
        ),
        lacking=(
            "Deaths from other causes count as censoring, which overstates the risk. "
            f"Export {_SEER_STATUS!r} too, and they compete."
        ),
    ),
)

_DEMENTIA = r"(.* to )?(dementia|ad)"
_MCI = r"(.* to )?[el]?mci"
_ADNI_STATUSES = ("DX", "DIAGNOSIS", "DXCHANGE", "DXCURREN")
_ADNI = Source(
    "ADNI visit table",
    signatures=(
        ("RID", "VISCODE", "DX_bl"),
        *(("RID", "EXAMDATE", status) for status in ("DXCURREN", "DXCHANGE", "DIAGNOSIS")),
    ),
    ids=("RID",),
    outcomes=tuple({"time": "EXAMDATE", "event": status, "time_unit": "days"} for status in _ADNI_STATUSES),
    later=r"^(dx|diagnosis|dxchange|dxcurren|dxconv|dxcontyp|dxrev|years_bl|month_bl|month|m)$",
    clerical=r"^(id|ptid|siteid|site|phase|colprot|origprot|viscode2?|fldstreng|fsversion|imageuid)$|date|(?<!^dx)_bl$",
    missing_codes={r"^dx|^diagnosis": range(-4, 0)},
    fallbacks={"EXAMDATE": "USERDATE"},
    stages=Stages(
        columns=_ADNI_STATUSES,
        baseline="DX_bl",
        at_risk={"DX": _MCI, "DX_bl": _MCI, "DIAGNOSIS": "2|mci", "DXCURREN": "2|mci", "DXCHANGE": "2|4|8"},
        reached={"DX": _DEMENTIA, "DIAGNOSIS": "3|dementia", "DXCURREN": "3|ad", "DXCHANGE": "3|5|6"},
        description="conversion from MCI to dementia",
    ),
    # Neither table has a date of death until the user joins one to it.
    deaths=Deaths(
        events=_ADNI_STATUSES,
        options=tuple({"competing_time": name} for name in ("DTHDT", "DTHDATE", "DEATH_DATE", "DATE_OF_DEATH", "DOD")),
    ),
)

SOURCES = {"gdc": _GDC, "cbioportal": _CBIOPORTAL, "xena": _XENA, "cgga": _CGGA, "seer": _SEER, "adni": _ADNI}
