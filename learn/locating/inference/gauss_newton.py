"""Fitting candidates by the Gauss-Newton method, with slopes by finite differences."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Real
from .candidates import Candidates, Parameters
from .least_squares import Misfit, step, to_slopes, whiten

# A step promises the χ² that straight lines would give. It is kept to that within this multiple, and this much more.
PROMISE_MULTIPLE, PROMISE_MORE = 1.1, 1.5
CONTENDING = 20.0  # a promise counts if it is within this of the least χ² that was really reached
FURTHER_STEPS = ((1, 1.0), (3, 0.6))  # rounds for a broken promise: the steps, and the share of each that is taken


class Errors(NamedTuple):
    """Of the residuals. One row may serve every candidate."""

    cholesky: Real  # (row, residual, residual), of their covariance
    offset: Real  # (row, residual): added to them

    def take(self, rows: Index) -> "Errors":
        return Errors(self.cholesky[rows], self.offset[rows])


class Fitted(NamedTuple):
    candidates: Candidates
    misfit: Misfit
    whitened: Real  # (row, parameter + 1, residual in the fault): the last slopes, and then the residuals


class GaussNewton(NamedTuple):
    meaning: Parameters
    residuals_of: Callable[[Candidates], Real]  # (row, 1, residual)
    count_before: int  # the residuals before the fault are conditioned on, and are no part of χ²

    def iterate(self, candidates: Candidates, steps: int, errors: Errors, share: float = 1.0) -> Fitted:
        """The misfit is what the last step promises. `share` is how much of each step is taken."""
        meaning, count, parameters = self.meaning, self.meaning.count, candidates.parameters
        tried = candidates.take(np.arange(len(parameters)).repeat(count + 1))
        nudged = tried.parameters.reshape(len(parameters), count + 1, count)
        fitted = None
        for _ in range(steps):
            nudges = meaning.nudge(parameters, nudged)
            columns = self.residuals_of(tried).reshape(len(parameters), count + 1, -1)
            to_slopes(columns, nudges, errors.offset)
            whiten(errors.cholesky, columns)
            whitened = columns[..., self.count_before :]
            moved, misfit = step(whitened, parameters, meaning.prior_offset(parameters), meaning.precision)
            moved = meaning.bounded(moved, parameters)
            parameters = moved if share == 1 else parameters + share * (moved - parameters)
            fitted = Fitted(Candidates(candidates.span, candidates.kind, parameters), misfit, whitened)
        assert fitted is not None
        return fitted

    def converge(self, candidates: Candidates, errors: Errors) -> Fitted:
        """From near their best fits, each with errors of its own. No candidate keeps a χ² that it cannot reach.

        A step's promise is broken where a parameter meets its bound, or the lowest phase of a sag changes.
        """
        fitted = self.iterate(candidates, 1, errors)
        reached = self.chi_squared(fitted.candidates, errors)
        for steps, share in FURTHER_STEPS:
            is_contending = fitted.misfit.bounded < np.fmin.reduce(reached) + CONTENDING
            rows = np.flatnonzero(is_contending & (_shortfall(fitted.misfit, reached) > 0))
            if not len(rows):
                break
            own_errors = errors.take(rows)
            again = self.iterate(fitted.candidates.take(rows), steps, own_errors, share)
            reached[rows] = self.chi_squared(again.candidates, own_errors)
            fitted.candidates.parameters[rows] = again.candidates.parameters
            fitted.whitened[rows] = again.whitened
            for whole, part in zip(fitted.misfit, again.misfit, strict=True):
                whole[rows] = part
        shortfall = np.maximum(_shortfall(fitted.misfit, reached), 0)
        fitted.misfit.least[:] += shortfall
        fitted.misfit.bounded[:] += shortfall
        return fitted

    def chi_squared(self, candidates: Candidates, errors: Errors) -> Real:
        """(row,): of each as it stands, with the priors of its parameters."""
        columns = self.residuals_of(candidates) + errors.offset[:, None]
        whiten(errors.cholesky, columns)
        of_priors = self.meaning.prior_offset(candidates.parameters) ** 2 @ self.meaning.precision
        return (columns[:, 0, self.count_before :] ** 2).sum(axis=1) + of_priors


def _shortfall(promised: Misfit, reached: Real) -> Real:
    return reached - (PROMISE_MULTIPLE * promised.bounded + PROMISE_MORE)
