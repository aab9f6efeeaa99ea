"""RNA-seq counts to log2 counts per million: a low-count filter, TMM (Robinson and Oshlack) and voom's transform."""

import numpy as np

from survtrack.core.arrays import Flags, Floats
from survtrack.core.cache import cached, fingerprint
from survtrack.core.errors import InputError
from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.core.stored import Storable, Stored
from survtrack.prepare.scaling import robust_centre_and_scale

# Logs, z-scores, methylation shares and genotypes all stay below this.
LARGEST_LOG = 50.0
# With fewer genes, their total says little about sequencing depth.
FEWEST_FOR_DEPTH = 50
_LOG_RATIO_TRIM = 0.3
_ABUNDANCE_TRIM = 0.05


def is_unlogged(values: Floats) -> bool:
    """Whether these are abundances on a linear scale: none negative, and over one in a hundred large."""
    return not (values < 0).any() and bool((values > LARGEST_LOG).sum() > 0.01 * (values > 0).sum())


def is_whole(values: Floats) -> Flags:
    """For each column: is every value a count, or missing?"""
    return np.count_nonzero((values < 0) | (np.floor(values) < values), axis=0) == 0


class LogCounts(Storable):
    """log2((count + 0.5) / (library size x TMM factor + 1) x 1e6), each sample on its own.

    The training rows give the genes that are `kept`, the `reference` and the factors' geometric mean. The reference
    is the mean of all samples at the median depth if it `is_pooled`, and otherwise edgeR's: the most typical sample.
    A small panel has no reference, and takes log2(value + 0.5). Missing values stay missing.
    """

    stored = Stored("kept", "reference", "mean_factor", optional=["is_pooled"])
    is_pooled = False

    def __init__(self, values: Floats, min_count: float, min_share: float, pooled: bool) -> None:
        is_measured = ~np.isnan(values).all(axis=1)
        counts = np.fmax(values if is_measured.all() else values[is_measured], 0, order="C")
        self.kept = np.ones(counts.shape[1], bool)
        self.reference: Floats | None = None
        self.mean_factor = 1.0
        if counts.shape[1] < FEWEST_FOR_DEPTH or not len(counts):
            return
        depth = _library_sizes(counts)
        # Fractions may be FPKM or TPM, of which 1 is a fair amount.
        least = min_count if is_whole(counts).all() else min(min_count, 1.0)
        self.kept = (counts >= least * depth[:, None] / np.median(depth)).mean(axis=0) >= min_share
        if not self.kept.any():
            raise InputError(f"No gene has {least:g} counts in {min_share:.0%} of samples. Lower preparer__min_count.")
        counts = counts.compress(self.kept, axis=1)
        self.is_pooled = pooled and len(counts) >= FEWEST_SUBJECTS
        self.reference = _mean_sample(counts) if self.is_pooled else _typical_sample(counts)
        self.mean_factor = float(np.exp(np.log(tmm_factors(counts, self.reference)).mean()))

    def __call__(self, values: Floats) -> Floats:
        """`values` has the kept genes alone."""
        if (values < 0).any() or (
            self.reference is not None and (values > 0).any() and not (values > LARGEST_LOG).any()
        ):
            raise InputError(
                "The model was trained on counts, but these values are logged or scaled. Give raw counts or, for "
                "another platform, add --standardise."
            )
        if self.reference is None:
            return np.log2(values + 0.5)
        logged = np.fmax(values, 0, order="C")
        effective = logged.sum(axis=1) * tmm_factors(logged, self.reference) / self.mean_factor
        # A sample with no counts at all was not measured.
        effective[effective == 0] = np.nan
        np.add(values, 0.5, out=logged)
        logged *= 1e6 / (effective[:, None] + 1)
        return np.log2(logged, out=logged)


def learn_log_counts(
    values: Floats, min_count: float, min_share: float, pooled: bool
) -> tuple[LogCounts, Floats, Floats]:
    """Also gives each gene's centre and scale, once it is transformed; a filtered gene's are 0."""
    log_counts = LogCounts(values, min_count, min_share, pooled)
    counts = values[:, log_counts.kept]
    logged = log_counts(counts)
    # A gene that is never seen would still vary, with the depth.
    logged[:, ~(counts > 0).any(axis=0)] = 0.0
    centre, scale = np.zeros((2, values.shape[1]))
    centre[log_counts.kept], scale[log_counts.kept] = robust_centre_and_scale(logged)
    return log_counts, centre, scale


def tmm_factors(counts: Floats, reference: Floats) -> Floats:
    """For each row, 2 to the precision-weighted mean log ratio to `reference`, without the extreme genes."""
    return cached(fingerprint("tmm", counts, reference), lambda: _tmm_factors(counts, reference))


def _tmm_factors(counts: Floats, reference: Floats) -> Floats:
    factors = np.ones(len(counts))
    reference_size = reference.sum()
    for i, sample in enumerate(counts):
        both = np.flatnonzero((sample > 0) & (reference > 0))
        size = sample.sum()
        own = sample[both]
        other = reference[both]
        log_ratio = np.log2((own / size) / (other / reference_size))
        if len(both) and np.abs(log_ratio).max() >= 1e-6:
            abundance = (np.log2(own / size) + np.log2(other / reference_size)) / 2
            variance = (size - own) / size / own + (reference_size - other) / reference_size / other
            central = _central(log_ratio, _LOG_RATIO_TRIM) & _central(abundance, _ABUNDANCE_TRIM)
            if central.any():
                factors[i] = 2 ** np.average(log_ratio[central], weights=1 / variance[central])
    return factors


def _central(values: Floats, trim: float) -> Flags:
    """All but the share `trim` at each end. Tied values go together, by their mean rank."""
    ordered = np.sort(values)
    cut = int(len(values) * trim)
    ends = ordered[[cut, -cut - 1]]
    low_rank, high_rank = (np.searchsorted(ordered, ends) + np.searchsorted(ordered, ends, side="right") - 1) / 2
    above = values >= ends[0] if low_rank >= cut else values > ends[0]
    return above & (values <= ends[1] if high_rank <= len(values) - cut - 1 else values < ends[1])


def _mean_sample(counts: Floats) -> Floats:
    sizes = _library_sizes(counts)
    return (np.median(sizes) / sizes) @ counts / len(counts)


def _typical_sample(counts: Floats) -> Floats:
    """The one whose upper quartile is nearest the mean."""
    upper = np.quantile(counts[:, counts.any(axis=0)], 0.75, axis=1) / _library_sizes(counts)
    typical = np.abs(upper - upper.mean()).argmin() if np.median(upper) > 0 else np.sqrt(counts).sum(axis=1).argmax()
    return counts[typical].copy()


def _library_sizes(counts: Floats) -> Floats:
    sizes = counts.sum(axis=1)
    if not sizes.all():
        raise InputError(f"{np.count_nonzero(sizes == 0)} of the samples have no counts at all. Remove them.")
    return sizes
