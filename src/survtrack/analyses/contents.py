"""Every analysis, and every section of a study's report, in the order of the page."""

from typing import TypeGuard, cast

from survtrack.analyses.base import Analysis
from survtrack.analyses.clinical.analysis import ModelEquation
from survtrack.analyses.cohort.cohort_table import CohortTable
from survtrack.analyses.cohort.distributions.analysis import Distributions
from survtrack.analyses.cohort.groups import Groups
from survtrack.analyses.cohort.hazard_ratios import HazardRatios
from survtrack.analyses.cohort.normalisation import Normalisation
from survtrack.analyses.genes.enrichment.analysis import Enrichment
from survtrack.analyses.genes.network.analysis import GeneNetwork
from survtrack.analyses.genes.signature.analysis import Signature
from survtrack.analyses.genes.signature.stability_section import signature_stability_section
from survtrack.analyses.genes.vimp_threshold import VimpThreshold
from survtrack.analyses.importance.explanations.analysis import Explanations
from survtrack.analyses.importance.feature_addition import FeatureAddition
from survtrack.analyses.importance.lime import Lime
from survtrack.analyses.importance.omics_blocks import OmicsBlocks
from survtrack.analyses.importance.permutation_importance import PermutationImportance
from survtrack.analyses.performance.centres.analysis import Centres
from survtrack.analyses.performance.classes.analysis import Classes
from survtrack.analyses.performance.classes.network_section import classifier_network_section
from survtrack.analyses.performance.curve_errors import CurveErrors
from survtrack.analyses.performance.hidden_shares import HiddenShares
from survtrack.analyses.performance.optimism import Optimism
from survtrack.analyses.performance.subgroups import Subgroups
from survtrack.analyses.recorded.soft_tree import soft_tree_section
from survtrack.analyses.recorded.stable_genes import stable_genes_section
from survtrack.analyses.recorded.stack import stack_section
from survtrack.analyses.visits.ratios import TimeVaryingRatios
from survtrack.report.page import Draw
from survtrack.report.sample_size import sample_size_section
from survtrack.report.sections.ablations import ablations_section
from survtrack.report.sections.answer import answer_section
from survtrack.report.sections.calibration import calibration_section
from survtrack.report.sections.comparisons import comparisons_section
from survtrack.report.sections.curves import curves_section
from survtrack.report.sections.decisions import decisions_section
from survtrack.report.sections.flow import flow_section
from survtrack.report.sections.incidence import incidence_section
from survtrack.report.sections.over_time import over_time_section
from survtrack.report.sections.paper import paper_section
from survtrack.report.sections.provenance import provenance_section
from survtrack.report.sections.scores import scores_section
from survtrack.report.sections.search import search_section

# An analysis stands for its own section.
_CONTENTS: tuple[type[Analysis] | Draw, ...] = (
    answer_section,
    flow_section,
    CohortTable,
    sample_size_section,
    Normalisation,
    scores_section,
    comparisons_section,
    ablations_section,
    OmicsBlocks,
    Centres,
    Optimism,
    HiddenShares,
    incidence_section,
    curves_section,
    over_time_section,
    calibration_section,
    decisions_section,
    Subgroups,
    ModelEquation,
    HazardRatios,
    TimeVaryingRatios,
    Classes,
    classifier_network_section,
    Distributions,
    Groups,
    Signature,
    signature_stability_section,
    CurveErrors,
    VimpThreshold,
    stable_genes_section,
    Enrichment,
    stack_section,
    PermutationImportance,
    Explanations,
    FeatureAddition,
    Lime,
    soft_tree_section,
    GeneNetwork,
    search_section,
    paper_section,
    provenance_section,
)


def _is_analysis(entry: type[Analysis] | Draw) -> TypeGuard[type[Analysis]]:
    return isinstance(entry, type)


ANALYSES = {entry.name: entry for entry in _CONTENTS if _is_analysis(entry)}
SECTIONS: list[Draw] = [entry.section if _is_analysis(entry) else cast(Draw, entry) for entry in _CONTENTS]
