"""What the ports' inputs do to the meters, frequency by frequency.

An arc closes as the same fault without its arc would. That linear fault's record is known exactly, so the steps' error
in it can be taken out: its inputs as the steps would give them are subtracted here, and the exact record is added
later. With R the branches' resistance, e their share in the leg to earth, and Rg that leg, those inputs are

    u = A⁻¹·(y0 - e·v),    A = H + R,    v = Rg·eᵀ·A⁻¹·y0 / (1 + Rg·eᵀ·A⁻¹·e)

where v is the voltage of the star point. So written, a star point that floats costs no accuracy.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ..numerics.arithmetic import invert, reciprocal, scaled
from ..numerics.compiling import inlined, kernel
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import read
from ..waveforms.laplace import spectrum_of
from ..waveforms.spectra import Excitation


class LinearClosings(NamedTuple):
    """The linear faults that are taken out of the records of some cases. Arrays of (case, ...), except where noted."""

    is_taken_out: Mask
    rows: Index  # of `excitation`
    healthy: Complex  # (case, port): the RMS phasor of y0
    r_ohm: Real  # (case, port)
    to_earth: Real  # (case, port): e
    earth_ohm: Real
    excitation: Excitation  # from `Quadrature.switched_on`
    inverse: SimdArray  # (port·port,): workspace, for A⁻¹ by rows


@kernel
def add_readings(
    responses: SimdArray,
    inputs: Complex,
    first_case: int,
    frequencies: SimdArray,
    recorder: SimdArray,
    closings: LinearClosings,
    own: Index,
    recorded: SimdArray,
    binned: SimdArray,
) -> None:
    """Add the change in each reading of a group of cases, as the recorder samples it, into `binned`.

    Args:
        responses: (case, frequency vector, port or reading, port).
        inputs: (port, frequency, case of the group), the spectra of u.
        first_case: of the group.
        frequencies: (frequency vector,), which of those frequencies each vector holds.
        recorder: as in `Quadrature`.
        closings: those of every case.
        own: (case,), each one's place in `binned`.
        recorded: (port,), workspace.
        binned: (bin vector, any case, reading).
    """
    _, vectors, _, port_count = responses.shape
    u = as_simd(recorded)
    for member in range(inputs.shape[2]):
        case = first_case + member
        for vector in range(vectors):
            response = as_simd(responses)[case, vector]
            for port in range(port_count):
                u[port] = read(inputs[port], as_simd(frequencies)[vector], member) * as_simd(recorder)[vector]
            if closings.is_taken_out[case]:
                _take_out_closing(closings, case, vector, response, u)
            readings = as_simd(binned)[vector % len(binned), own[case]]
            for port in range(port_count):
                for reading in range(len(readings)):
                    readings[reading] -= response[port_count + reading, port] * u[port]


@inlined
def _take_out_closing(closings: LinearClosings, case: int, vector: int, response: SimdArray, u: SimdArray) -> None:
    """Subtract from `u` (port,) the inputs in the equation at the head of this file."""
    count = len(u)
    inverse = as_simd(closings.inverse)
    to_earth = closings.to_earth[case]
    for i in range(count):
        for j in range(count):
            inverse[i * count + j] = response[i, j]
        inverse[i * count + i] += closings.r_ohm[case, i]
    invert(inverse, np.int64(0), count, None)

    of_1 = as_simd(closings.excitation.of_1)[closings.rows[case], vector]
    of_j = as_simd(closings.excitation.of_j)[closings.rows[case], vector]
    earthed_a = 0j  # eᵀ·A⁻¹·y0
    to_earth_s = 0j  # eᵀ·A⁻¹·e
    for i in range(count):
        for j in range(count):
            drawn_a = inverse[i * count + j] * spectrum_of(closings.healthy[case, j], of_1, of_j)
            u[i] -= drawn_a
            earthed_a += scaled(drawn_a, to_earth[i])
            to_earth_s += scaled(inverse[i * count + j], to_earth[i] * to_earth[j])
    earth_ohm = closings.earth_ohm[case]
    v_star = scaled(earthed_a, earth_ohm) * reciprocal(1.0 + scaled(to_earth_s, earth_ohm))
    for i in range(count):
        for j in range(count):
            u[i] += inverse[i * count + j] * scaled(v_star, to_earth[j])
