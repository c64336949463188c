"""Fitting every candidate to one event's readings: roughly first, and then closely where it could be the one."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ..evidence.readings import Readings
from ..model.prediction import TrialFaults, predict
from .candidates import Allowance, Candidates, Parameters
from .gauss_newton import Errors, GaussNewton
from .least_squares import SEVERITY, Misfit, step
from .outlook import Outlook
from .ratio_test import BestFit, RatioTest, ratio_test
from .residuals import Measured
from .rough_errors import rough_errors
from .unmodelled import unmodelled_covariance

PILOT_STEPS, ROUGH_STEPS = 3, 2
EXTRA_STEPS = 4  # where grids are free, and the first guess is far out; half as many for a ratio or a supply
KIND_MARGIN = (3.0, 40.0)  # a kind is kept if its χ² is within this multiple of the least, and this much more
FIRST_KIND_MARGIN = (5.0, 100.0)  # likewise after one step, which is enough to tell the wrong phases
SPAN_MARGIN = (2.0, 10.0)  # likewise for a candidate, after the rough fit, whose errors are wide
EXACTING_ROUNDS = 3
CLOSE_MARGIN = (30.0, 400.0)  # between those rounds
VALUES_AT_ONCE = 2**21
HOPELESS = 100.0  # χ² for each reading: every error would be ten times its size, which counts as unexplained
ALIKE_SEVERITY = 0.15  # in the logarithm: see Search._alike


class Fits(NamedTuple):
    candidates: Candidates
    misfit: Misfit
    log_determinant: Real  # (row,): log √det of the covariance of the readings in the fault, given those before it


class Search:
    """The readings before the fault are conditioned on, and are no part of the χ²: they say nothing of the place."""

    rough_share = 0.08  # of the change that the fault made in a reading: the rough fit takes the model to be so far out
    parameters_of = Parameters
    drops_kinds_early = True
    shares_errors = True  # between candidates that are alike

    def __init__(self, outlook: Outlook, readings: Readings, allowance: Allowance) -> None:
        self.outlook, self._current_meters = outlook, readings.current_meters
        self.parameters = self.parameters_of(outlook, allowance, readings)
        self.measured = Measured(outlook.residuals, readings.where(~outlook.is_flag))
        if allowance.unmodelled:
            instrumented = outlook.ensembles.feeder.instrumented
            self.measured.covariance += unmodelled_covariance(outlook.residuals, self.measured.values, instrumented)
        has_free_scale = bool(allowance.ct_meter or allowance.supply_meter)
        self._extra_steps = EXTRA_STEPS if allowance.boundary_pu else EXTRA_STEPS // 2 * has_free_scale
        self._rounds = EXACTING_ROUNDS if outlook.ensembles.is_exacting else 1 + self._extra_steps // 2
        self._before = outlook.residuals.count_before
        cholesky, offset, self._chi_squared_before = rough_errors(outlook, self.measured, self.rough_share)
        self._rough = Errors(cholesky, offset[None])
        self._has_current_phasors = readings.has_current_phasors
        self._best: BestFit | None = None

    def fit(self) -> Fits:
        possible = self.outlook.trials.possible
        if self.outlook.residuals.count == self._before:
            return self._unweighed(_with_no_fault(self.parameters.first_guess(*np.nonzero(possible))))
        pilots, chi_squared = self.pilots()
        kept = pilots.take(within(chi_squared, KIND_MARGIN))
        errors = self._allowing_for_loads(kept.take(slice(1)))
        span, which = np.nonzero(possible[:, kept.kind])
        candidates = _with_no_fault(self.parameters.moved_to(kept.take(which), span))
        candidates, misfit, _ = self._fitter.iterate(candidates, ROUGH_STEPS + self._extra_steps, errors)
        fits = self._fit_closely(candidates.take(within(misfit.bounded, SPAN_MARGIN)))
        for _ in range(self._rounds - 1):
            fits = self._fit_closely(fits.candidates.take(within(fits.misfit.bounded, CLOSE_MARGIN)))
        return fits

    def predict(self, faults: TrialFaults, members: int = 1) -> tuple[Complex, Complex]:
        """The signals (row, member, signal), and the current into the fault (row, member, phase)."""
        outlook = self.outlook
        return predict(outlook.ensemble.thevenins, outlook.transfers, self.parameters.boundary, faults, members)

    def as_shunt(self, faults: TrialFaults) -> TrialFaults:
        """The short circuits that fault indicators and protective devices would take these for."""
        return faults

    def pilots(self) -> tuple[Candidates, Real]:
        """Each kind's best rough fit on a few spans from near to far, and its χ²."""
        guess = self.parameters.first_guess(*self.outlook.trials.pilots)
        fitted, misfit, _ = self._fitter.iterate(guess, 1 + self._extra_steps, self._rough)
        if self.drops_kinds_early and self._has_current_phasors:  # those are nearly linear in the severity
            is_hopeful = np.zeros(len(self.outlook.kinds.code), bool)
            is_hopeful[fitted.kind[within(misfit.least, FIRST_KIND_MARGIN)]] = True
            fitted = fitted.take(is_hopeful[fitted.kind])
        fitted, misfit, _ = self._fitter.iterate(fitted, PILOT_STEPS - 1, self._rough)
        # Between the pilots the fault could be anywhere, so the bound on the position is lifted by half.
        chi_squared = np.fmin((misfit.bounded + misfit.least) / 2, np.inf)  # NaN is as bad as can be
        order = np.lexsort((chi_squared, fitted.kind))
        best = order[np.unique(fitted.kind[order], return_index=True)[1]]
        return fitted.take(best), chi_squared[best]

    def first_look(self) -> float:
        """The χ² of the best rough fit, with that of the readings before the fault."""
        return float(self.pilots()[1].min()) + self._chi_squared_before

    def ratio_test(self) -> RatioTest | None:
        """After `fit`. None where no current was read."""
        if not self._current_meters or self._best is None:
            return None
        return ratio_test(self._best, self.measured, self._current_meters)

    @property
    def _fitter(self) -> GaussNewton:
        return GaussNewton(self.parameters, self._residuals, self._before)

    def _unweighed(self, candidates: Candidates) -> Fits:
        """Where there are only flags, every candidate stands as it is."""
        nothing = np.zeros((len(candidates.span), self.parameters.count + 1, 0))
        _, misfit = step(nothing, candidates.parameters, 0 * candidates.parameters, self.parameters.precision)
        return Fits(candidates, misfit, np.zeros(len(nothing)))

    def _allowing_for_loads(self, pilot: Candidates) -> Errors:
        """The rough errors, widened by all that the loads' and inverters' response adds in a fault like this.

        That moves many readings together, which errors of their own do not allow for.
        """
        if self.outlook.operated.responses is None:
            return self._rough
        added, covariance = self._response_errors(pilot, self._residuals(pilot)[:, 0])
        rough = self._rough.cholesky[0]
        return self._rough._replace(cholesky=np.linalg.cholesky(rough @ rough.T + covariance + added.T @ added))

    def _residuals(self, candidates: Candidates, members: int = 1) -> Real:
        """(row, member, residual)."""
        during, _ = self.predict(self.parameters.faults(candidates), members)
        return self.measured.residuals_of(self.outlook.transfers.before, during, self.parameters.gains(candidates))

    def _response_errors(self, candidates: Candidates, linear: Real) -> tuple[Real, Real]:
        """As `Outlook.response_errors`."""
        meaning = self.parameters
        faults, gains = meaning.faults(candidates), meaning.gains(candidates)
        return self.outlook.response_errors(self.measured, faults, meaning.boundary, gains, linear)

    def _fit_closely(self, candidates: Candidates) -> Fits:
        """With each candidate's own mean and covariance over the ensemble.

        They come best first. Where even the first lot are hopeless the rest are left out: nothing sifts them then.
        """
        members, residuals = len(self.outlook.ensemble), self.outlook.residuals.count
        at_once = max(1, VALUES_AT_ONCE // (members * residuals))
        parts, least = [], np.inf
        for start in range(0, len(candidates.span), at_once):
            some = candidates.take(slice(start, start + at_once))
            errors = self._errors_of(some)
            some, misfit, whitened = self._fitter.converge(some, errors)
            diagonal = np.diagonal(errors.cholesky, axis1=1, axis2=2)[:, self._before :]
            parts.append((*some, *misfit, np.log(diagonal).sum(axis=1)))
            best = int(np.fmin(misfit.bounded, np.inf).argmin())
            if misfit.bounded[best] < least:
                least = misfit.bounded[best]
                self._best = BestFit(whitened[best], errors.cholesky[best], self.parameters.precision)
            if least > HOPELESS * (residuals - self._before) and not self.outlook.ensembles.is_exacting:
                break
        joined = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        span, kind, parameters, *misfit, log_determinant = joined
        return Fits(Candidates(span, kind, parameters), Misfit(*misfit), log_determinant)

    def _errors_of(self, candidates: Candidates) -> Errors:
        """Of the network, the loads' response and the instruments. The offset is the mean less the model's own."""
        members = len(self.outlook.ensemble)
        firsts, group = self._alike(candidates)
        found = self._residuals(candidates.take(firsts), members)
        mean = np.full(members, 1 / members) @ found
        of_network = mean - found[:, 0]
        found -= mean[:, None]
        # A covariance from few members is too narrow in some directions, by about the share that it has rows.
        covariance = found.swapaxes(1, 2) @ found * ((1 + found.shape[2] / members) / members)
        covariance = (covariance + self.measured.covariance)[group]
        added, of_responses = self._response_errors(candidates, self._residuals(candidates)[:, 0])
        covariance += of_responses
        return Errors(np.linalg.cholesky(covariance), of_network[group] + added + self._rough.offset)

    def _alike(self, candidates: Candidates) -> tuple[Index, Index]:
        """The first row of each group, and each row's group.

        Faults of one kind and size, as far out as each other, that all fit the readings, are moved alike by the errors
        of the network. So the ensemble is asked only for the first.
        """
        if not self.shares_errors or self.outlook.ensembles.is_exacting:
            rows = np.arange(len(candidates.span))
            return rows, rows
        size = np.fmin(-np.log(candidates.parameters[:, SEVERITY]) / ALIKE_SEVERITY, 255).astype(int)
        labels = (self.outlook.remoteness[candidates.span] * 256 + size) * 256 + candidates.kind
        if not self.outlook.is_effectively_earthed:
            # An earth fault draws little there. What places it is the drop of the load's current on its own way.
            labels = np.where(
                self.parameters.is_single_phase(candidates), labels.max() + 1 + np.arange(len(labels)), labels
            )
        _, firsts, group = np.unique(labels, return_index=True, return_inverse=True)
        return firsts, group


def within(chi_squared: Real, margin: tuple[float, float]) -> Index:
    """The rows that are near enough to the least χ², best first."""
    multiple, more = margin
    rows = np.flatnonzero(chi_squared <= multiple * np.fmin.reduce(chi_squared) + more)
    return rows[np.argsort(chi_squared[rows], kind="stable")]


def _with_no_fault(candidates: Candidates) -> Candidates:
    span, kind, parameters = candidates
    return Candidates(np.append(span, span[0]), np.append(kind, -1), np.vstack([parameters, parameters[:1]]))
