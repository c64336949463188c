"""Weighted least squares for many candidates at once, with the position and the resistance held in their bounds."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Real
from ....simulate.solver.numerics.compiling import kernel, summing

# The parameters of a candidate. Any after these two are nuisances: fitted, and then integrated out.
POSITION, SEVERITY, FIRST_NUISANCE = range(3)
LEAST_SEVERITY = 1e-5
DAMPING = 1e-3  # keeps a parameter where it is when the readings say nothing of it


class Misfit(NamedTuple):
    """χ² about each candidate's best fit, with its nuisances at their own best. Arrays of (row,).

        χ²(p, s) = least + position_curvature·Δp² + severity_curvature·(s - severity - slope·Δp)²,  Δp = p - position

    The minimum may lie outside the bounds: `bounded` is the least χ² inside them.
    """

    least: Real
    bounded: Real
    position: Real
    position_curvature: Real
    severity: Real
    severity_curvature: Real
    slope: Real
    log_occam: Real  # log √(posterior variance / prior variance) of the nuisances: the price of fitting them
    fitted: Real  # how many nuisances the readings, and not the prior, decide


def whiten(cholesky: Real, columns: Real) -> None:
    """Replace `columns` (row, column, residual) by L⁻¹ times each. One L (1, residual, residual) may serve all rows."""
    _forward_substitute(cholesky, columns)


def step(whitened: Real, parameters: Real, prior_offset: Real, prior_precision: Real) -> tuple[Real, Misfit]:
    """One Gauss-Newton step, which gives the new parameters (row, parameter).

    `whitened` is (row, parameter + 1, residual): the slope of the residuals in each parameter, then the residuals.
    `prior_offset` (row, parameter) is how far each parameter stands from its prior's mean.
    """
    normal = whitened @ whitened.swapaxes(1, 2)
    misfit = Misfit(*np.zeros((len(Misfit._fields), len(normal))))
    moved = parameters.copy()
    _eliminate(normal, prior_offset, prior_precision, moved, np.empty(len(prior_precision)), misfit)
    return moved, misfit


@kernel
def to_slopes(columns: Real, nudges: Real, offset: Real) -> None:
    """`columns` (row, parameter + 1, residual) are the residuals with each parameter nudged, and then with none. Make
    the first into slopes, and add `offset` (row, residual) to the last. One row of that may serve all."""
    count = nudges.shape[1]
    for row in range(len(columns)):
        for parameter in range(count):
            inverse = 1.0 / nudges[row, parameter]
            for i in range(columns.shape[2]):
                columns[row, parameter, i] = (columns[row, parameter, i] - columns[row, count, i]) * inverse
        for i in range(columns.shape[2]):
            columns[row, count, i] += offset[min(row, len(offset) - 1), i]


@kernel
def _forward_substitute(cholesky: Real, columns: Real) -> None:
    for row in range(len(columns)):
        lower = cholesky[min(row, len(cholesky) - 1)]
        for i in range(len(lower)):
            inverse = 1.0 / lower[i, i]
            for column in range(columns.shape[1]):
                known = _dot(lower[i], columns[row, column], i)
                columns[row, column, i] = (columns[row, column, i] - known) * inverse


@summing
def _dot(first: Real, second: Real, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += first[j] * second[j]
    return total


@kernel
def _eliminate(normals: Real, prior_offset: Real, precision: Real, parameters: Real, change: Real, out: Misfit) -> None:
    """Gaussian elimination of the normal equations, last parameter first. Each pivot completes one square of χ²."""
    count = len(precision)
    for row in range(len(normals)):
        normal, now = normals[row], parameters[row]
        for k in range(count):
            normal[k, k] += precision[k]
            normal[count, k] += precision[k] * prior_offset[row, k]
            normal[count, count] += precision[k] * prior_offset[row, k] ** 2
        for k in range(count - 1, -1, -1):
            pivot = max(normal[k, k], precision[k])
            normal[k, k] = pivot
            for i in range(k):
                for j in range(i + 1):
                    normal[i, j] -= normal[k, i] * normal[k, j] / pivot
                normal[count, i] -= normal[count, k] * normal[k, i] / pivot
            normal[count, count] -= normal[count, k] ** 2 / pivot
            if k >= FIRST_NUISANCE:
                out.log_occam[row] += 0.5 * np.log(precision[k] / pivot)
                out.fitted[row] += 1 - precision[k] / pivot

        position_curvature = normal[POSITION, POSITION]
        severity_curvature = normal[SEVERITY, SEVERITY]
        slope = -normal[SEVERITY, POSITION] / severity_curvature
        best_position = now[POSITION] - normal[count, POSITION] / position_curvature
        best_severity = (
            now[SEVERITY] - normal[count, SEVERITY] / severity_curvature + slope * (best_position - now[POSITION])
        )
        position = min(max(best_position, 0.0), 1.0)
        wanted_severity = best_severity + slope * (position - best_position)
        severity = min(max(wanted_severity, LEAST_SEVERITY), 1.0)
        if severity != wanted_severity:  # along that bound, the best position is another
            pull = severity_curvature * slope * (severity - best_severity)
            position = best_position + pull / (position_curvature + severity_curvature * slope**2)
            position = min(max(position, 0.0), 1.0)
        along = position - best_position
        off = severity - best_severity - slope * along

        out.least[row] = max(normal[count, count], 0.0)
        out.bounded[row] = out.least[row] + position_curvature * along**2 + severity_curvature * off**2
        out.position[row], out.position_curvature[row] = best_position, position_curvature
        out.severity[row], out.severity_curvature[row] = best_severity, severity_curvature
        out.slope[row] = slope

        change[POSITION] = position - now[POSITION]
        change[SEVERITY] = severity - now[SEVERITY]
        for k in range(FIRST_NUISANCE, count):
            total = normal[count, k]
            for i in range(k):
                total += normal[k, i] * change[i]
            change[k] = -total / normal[k, k]
        for k in range(count):
            now[k] += change[k]
