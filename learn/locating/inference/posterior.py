"""Bayes' rule: from the fits to the probability of each cell of line, and of each way of being somewhere else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ....package.arrays import Index, Real
from ..evidence.readings import Readings
from ..model.prediction import TrialFaults
from ..model.prior import ResistancePrior, given_report
from .candidates import Candidates
from .integration import integrate
from .least_squares import POSITION, Misfit
from .search import Search

# The likelihood has heavy tails: now and then every error is several times its size. The larger that multiple, the
# likelier it is that the model is of some other fault, which counts as elsewhere.
ERROR_MULTIPLE = np.array([1.0, 1.5, 2.3, 3.5, 5.5, 10.0, 30.0, 300.0])
HOW_OFTEN = np.array([0.85, 0.09, 0.035, 0.014, 0.006, 0.003, 0.001, 0.001])
UNEXPLAINED = np.array([0.0, 0.0, 0.02, 0.15, 0.5, 0.95, 1.0, 1.0])
NEGLIGIBLE = 7.0  # in the logarithm: a multiple this much less likely than another is left out
WRONG_MODEL_FROM = 2.0  # errors of this multiple are no chance, but come of something that the model has wrong
WRONG_WAYS = 1.5  # about so many such things, each of which moves all the readings together
STRAIN, POOR_FIT = 1.0, 4.0  # in standard deviations of χ² above its mean
POOR_FIT_MARGIN = 4.0  # is added to the second, since χ² with few degrees of freedom has a long tail
EVEN_ODDS = 0.5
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
    def is_on_lines(self) -> bool:
        """Whether the fault is more likely on the study's places than not."""
        return bool(self.mass.sum() > EVEN_ODDS)

    @property
    def fits_poorly(self) -> bool:
        return self.poorness == 1

    @property
    def poorness(self) -> float:
        """From 0 where the fit begins to be strained, to 1 where χ² is some four standard deviations above its mean."""
        deviation = math.sqrt(2 * self.freedom)
        strained = self.freedom + STRAIN * deviation
        poor = self.freedom + POOR_FIT * deviation + POOR_FIT_MARGIN
        return min(max((self.chi_squared - strained) / (poor - strained), 0.0), 1.0)

    @property
    def is_strained(self) -> bool:
        """χ² lies far enough above its mean for a rarer kind of fault to be worth trying."""
        return self.poorness > 0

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
    meaning, spans, layout = search.parameters, search.outlook.ensembles.spans, search.outlook.residuals
    candidates, misfit, log_determinant = search.fit()
    faults = meaning.faults(candidates)
    fault_a = abs(search.predict(faults)[1][:, 0]).max(axis=1)
    chi_squared = np.fmin(misfit.bounded, np.inf)  # NaN is as bad as can be
    log_weight = _log_prior(search, candidates, readings) + misfit.log_occam - log_determinant
    log_weight += _log_likelihood_of_flags(search, faults, readings, resistances)

    if (fault_a > 0).any():
        resistances = resistances.with_arcs(fault_a[np.where(fault_a > 0, chi_squared, np.inf).argmin()])
    readings_left = layout.count - layout.count_before - layout.free_references - misfit.fitted
    mass, unexplained, log_evidence = _integrated(
        misfit, log_weight, readings_left, meaning.loop_ohm(candidates), resistances, spans.cells
    )

    is_fault, by_row = candidates.kind >= 0, mass.sum(axis=1)
    inside, upstream = is_fault & spans.inside[candidates.span], is_fault & spans.upstream[candidates.span]
    by_span = np.zeros((len(spans), spans.cells))
    np.add.at(by_span, candidates.span[inside], mass[inside])
    outside = is_fault & ~inside & ~upstream
    position = candidates.parameters[:, POSITION]
    fits = BestFits(by_row, candidates.span, faults.fault_type, position, faults.resistance_ohm, fault_a)
    best = int(chi_squared.argmin())
    likeliest = int(by_row.argmax()) if by_row.any() else best
    log_ratio = 0.0 if meaning.ct_column is None else candidates.parameters[likeliest, meaning.ct_column]
    return Posterior(
        mass=by_span,
        elsewhere=Elsewhere(by_row @ upstream, by_row @ outside, by_row @ ~is_fault, unexplained),
        fits=BestFits._make(array[inside] for array in fits),
        log_evidence=log_evidence,
        chi_squared=float(chi_squared[best]),
        freedom=max(float(readings_left[best]) - 2, 1.0),
        fault_type=int(faults.fault_type[likeliest]),
        is_weighed=layout.count > layout.count_before,
        ct_ratio=math.exp(log_ratio),
    )


def _log_prior(search: Search, candidates: Candidates, readings: Readings) -> Real:
    """(row,): by each one's place and kind."""
    outlook, layout = search.outlook, search.outlook.residuals
    is_fault = candidates.kind >= 0
    of_kind = given_report(outlook.kinds, readings.reported_type)
    weight = outlook.trials.weight[candidates.span] * of_kind[candidates.kind]
    # Whoever reads the indicators alone, or gives a relay's type, knows already that there was a fault.
    is_known = readings.reported_type or (layout.count == layout.count_before and not readings.doubted)
    weight[~is_fault] = NO_FAULT_WEIGHT * (KNOWN_FAULT if is_known else 1)
    if readings.doubted:
        weight[is_fault & outlook.ensembles.spans.inside[candidates.span]] *= DOUBTED
    return np.log(weight)


def _log_likelihood_of_flags(
    search: Search, faults: TrialFaults, readings: Readings, resistances: ResistancePrior
) -> Real | float:
    """(row,): of the indicators, and of the devices that opened."""
    outlook, layout = search.outlook, search.outlook.residuals
    if not outlook.is_flag.any():
        return 0.0
    shunt = search.as_shunt(faults)
    log_likelihood = outlook.indicators.log_likelihood(readings.flags("indicator"), shunt)
    if outlook.openings:
        unfitted = resistances if layout.count == layout.count_before else None
        log_likelihood += outlook.openings.log_likelihood(readings.flags("opened"), shunt, unfitted)
    return log_likelihood


def _integrated(
    misfit: Misfit, log_weight: Real, readings_left: Real, loop_ohm: Real, resistances: ResistancePrior, cells: int
) -> tuple[Real, float, float]:
    """Over the resistance and the size of the errors: the probability of each (row, cell), that of none of them, and
    the logarithm of the evidence.

    The normal density is exp(-χ² / 2m²) / (mⁿ·√det), for n readings with errors m times their size.
    """
    multiple = ERROR_MULTIPLE[:, None]
    log_density = -misfit.bounded / (2 * multiple**2) - readings_left * np.log(multiple)
    log_peak = np.fmax(np.log(HOW_OFTEN)[:, None] + log_weight + log_density, -np.inf)  # NaN is as bad as can be
    reach = log_peak.max(axis=1) + np.log(ERROR_MULTIPLE) * min(2, readings_left.max())
    top = log_peak.max()
    mass, unexplained = np.zeros((len(log_weight), cells)), 1e-300
    for k in np.flatnonzero(reach > reach.max() - NEGLIGIBLE):
        own = integrate(misfit, ERROR_MULTIPLE[k] ** 2, np.exp(log_peak[k] - top), loop_ohm, resistances, cells)
        if ERROR_MULTIPLE[k] >= WRONG_MODEL_FROM and UNEXPLAINED[k] < 1 and own.any():
            inflation = _inflation_of_place(ERROR_MULTIPLE[k], readings_left.max())
            log_wide = np.fmax(log_weight - misfit.bounded / (2 * inflation), -np.inf)
            wide = integrate(misfit, inflation, np.exp(log_wide - log_wide.max()), loop_ohm, resistances, cells)
            own = wide * (own.sum() / wide.sum()) if wide.any() else own
        mass += own * (1 - UNEXPLAINED[k])
        unexplained += own.sum() * UNEXPLAINED[k]
    total = mass.sum() + unexplained
    return mass / total, unexplained / total, float(top + np.log(total))


def _inflation_of_place(multiple: float, readings: float) -> float:
    """Of the variance of the place, where the model is wrong and the errors are `multiple` times their size.

    Such errors do not average out over the readings. The χ² that they add, (m² - 1)·n, lies in a few directions, and as
    much again may lie in the direction of the place, where the fit hides it.
    """
    return 1 + (multiple**2 - 1) * max(readings / WRONG_WAYS, 1)
