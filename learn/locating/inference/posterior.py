"""Bayes' rule: from the fits to the probability of each cell of line, and of each way of being somewhere else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ....package.arrays import Index, Real
from ..evidence.readings import Readings
from ..model.prior import given_report
from .integration import ResistancePrior, integrate
from .least_squares import POSITION
from .search import Search

# The likelihood has heavy tails: now and then every error is several times its size. The larger that multiple, the
# likelier it is that the model is of some other fault, which counts as elsewhere.
ERROR_MULTIPLE = np.array([1.0, 1.5, 2.3, 3.5, 5.5, 10.0, 30.0, 300.0])
HOW_OFTEN = np.array([0.85, 0.09, 0.035, 0.014, 0.006, 0.003, 0.001, 0.001])
UNEXPLAINED = np.array([0.0, 0.0, 0.02, 0.15, 0.5, 0.95, 1.0, 1.0])
NEGLIGIBLE = 7.0  # in the logarithm: a multiple this much less likely than another is left out
STRAIN = 2.0  # in χ²
NO_FAULT_WEIGHT = 0.2  # beside 1 for all the types on all the lines
KNOWN_FAULT = 1e-3  # that weight is multiplied by this, where the user knows that there was a fault
DOUBTED = 0.03  # the odds of being on these lines are multiplied by this, where the waves show no fault ahead


class Elsewhere(NamedTuple):
    upstream: float  # behind the meter, or on another feeder
    outside: float  # on a line or a voltage level that the study leaves out
    no_fault: float
    unexplained: float


class BestFits(NamedTuple):
    """Each candidate on the study's places. Arrays of (row,)."""

    mass: Real
    span: Index
    fault_type: Index
    position: Real  # along the span
    resistance_ohm: Real
    fault_current_a: Real


@dataclass(frozen=True, eq=False)
class Posterior:
    """The masses sum to 1. `log_evidence` says how well the readings were foreseen."""

    mass: Real  # (span, cell)
    elsewhere: Elsewhere
    fits: BestFits
    log_evidence: float
    chi_squared: float  # the least of any candidate
    freedom: float  # its degrees of freedom
    fault_type: int  # of the likeliest candidate, wherever it is
    is_weighed: bool  # by something that was measured, and not by flags alone
    ct_ratio: float  # what its currents read over what flowed

    @property
    def fits_poorly(self) -> bool:
        """χ² lies some four standard deviations above its mean."""
        return self.chi_squared > self.freedom + 4 * np.sqrt(2 * self.freedom) + 4

    @property
    def is_strained(self) -> bool:
        """χ² lies far enough above its mean for a rarer kind of fault to be worth trying."""
        return self.chi_squared > self.freedom + STRAIN

    def doubted(self, share: float) -> Self:
        """With this share of every probability given up, as unexplained."""
        upstream, outside, no_fault, unexplained = ((1 - share) * each for each in self.elsewhere)
        return replace(
            self,
            mass=(1 - share) * self.mass,
            fits=self.fits._replace(mass=(1 - share) * self.fits.mass),
            elsewhere=Elsewhere(upstream, outside, no_fault, unexplained + share),
        )

    @classmethod
    def mixed(cls, parts: Sequence[Self], priors: Sequence[float]) -> tuple[Self, Real]:
        """Over explanations that exclude each other; and the probability of each."""
        if len(parts) == 1:
            return parts[0], np.ones(1)
        logs = np.log(priors) + [part.log_evidence for part in parts]
        shares = np.exp(logs - logs.max())
        total = shares.sum()
        shares /= total
        fits = [part.fits._replace(mass=part.fits.mass * share) for part, share in zip(parts, shares, strict=True)]
        mixture = replace(
            parts[int(shares.argmax())],
            mass=np.tensordot(shares, [part.mass for part in parts], 1),
            elsewhere=Elsewhere(*(shares @ np.array([part.elsewhere for part in parts])).tolist()),
            fits=BestFits._make(map(np.concatenate, zip(*fits, strict=True))),
            log_evidence=float(logs.max() + np.log(total)),
        )
        return mixture, shares


def posterior_of(search: Search, readings: Readings, resistances: ResistancePrior) -> Posterior:
    outlook, meaning = search.outlook, search.parameters
    spans, layout = outlook.ensembles.spans, outlook.residuals
    candidates, misfit, log_determinant = search.fit()
    faults = meaning.faults(candidates)
    is_fault = candidates.kind >= 0
    inside = is_fault & spans.inside[candidates.span]

    of_kind = given_report(outlook.kinds, readings.reported_type)
    weight = outlook.trials.weight[candidates.span] * of_kind[candidates.kind]
    # Whoever reads the indicators alone, or gives a relay's type, knows already that there was a fault.
    is_known = readings.reported_type or (layout.count == layout.count_before and not readings.doubted)
    weight[~is_fault] = NO_FAULT_WEIGHT * (KNOWN_FAULT if is_known else 1)
    weight[inside] *= DOUBTED if readings.doubted else 1
    tripped = readings.values[[item.quantity == "indicator" for item in readings.items]].real > 0
    shunt = search.as_shunt(faults)
    log_weight = np.log(weight) + outlook.indicators.log_likelihood(tripped, shunt) + misfit.log_occam - log_determinant
    if outlook.openings:
        opened = readings.values[[item.quantity == "opened" for item in readings.items]].real > 0
        unfitted = resistances if layout.count == layout.count_before else None
        log_weight += outlook.openings.log_likelihood(opened, shunt, unfitted)

    _, amperes = search.predict(faults)
    fault_a = abs(amperes[:, 0]).max(axis=1)
    best = int(np.nanargmin(misfit.bounded))
    if (fault_a > 0).any():
        resistances = resistances.with_arcs(fault_a[np.nanargmin(np.where(fault_a > 0, misfit.bounded, np.inf))])

    # The normal density is exp(-χ² / 2m²) / (mⁿ·√det), for n readings with errors m times their size.
    readings_left = layout.count - layout.count_before - layout.free_references - misfit.fitted
    multiple = ERROR_MULTIPLE[:, None]
    log_peak = (
        np.log(HOW_OFTEN)[:, None] + log_weight - readings_left * np.log(multiple) - misfit.bounded / (2 * multiple**2)
    )
    log_peak = np.nan_to_num(log_peak, nan=-np.inf, neginf=-np.inf)
    reach = log_peak.max(axis=1) + np.log(ERROR_MULTIPLE) * min(2, readings_left.max())
    top, loop_ohm = log_peak.max(), meaning.loop_ohm(candidates)
    mass, unexplained = np.zeros((len(weight), spans.cells)), 0.0
    for k in np.flatnonzero(reach > reach.max() - NEGLIGIBLE):
        integral = integrate(misfit, ERROR_MULTIPLE[k] ** 2, loop_ohm, resistances, spans.cells)
        own = np.nan_to_num(integral) * np.exp(log_peak[k] - top)[:, None]
        mass += own * (1 - UNEXPLAINED[k])
        unexplained += own.sum() * UNEXPLAINED[k]
    unexplained = max(unexplained, 1e-300)
    total = mass.sum() + unexplained
    mass /= total

    by_row = mass.sum(axis=1)
    by_span = np.zeros((len(spans), spans.cells))
    np.add.at(by_span, candidates.span[inside], mass[inside])
    upstream = is_fault & spans.upstream[candidates.span]
    outside = is_fault & ~inside & ~upstream
    elsewhere = Elsewhere(by_row[upstream].sum(), by_row[outside].sum(), by_row[~is_fault].sum(), unexplained / total)
    fits = BestFits(
        by_row,
        candidates.span,
        faults.fault_type,
        candidates.parameters[:, POSITION],
        faults.resistance_ohm,
        fault_a,
    )
    likeliest = int(by_row.argmax()) if by_row.any() else best
    return Posterior(
        mass=by_span,
        elsewhere=elsewhere,
        fits=BestFits._make(array[inside] for array in fits),
        log_evidence=float(top + np.log(total)),
        chi_squared=float(misfit.bounded[best]),
        freedom=max(float(readings_left[best]) - 2, 1.0),
        fault_type=int(faults.fault_type[likeliest]),
        is_weighed=layout.count > layout.count_before,
        ct_ratio=1.0
        if meaning.ct_column is None
        else float(np.exp(candidates.parameters[likeliest, meaning.ct_column])),
    )
