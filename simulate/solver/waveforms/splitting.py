"""A section split in two at its fault, capacitance and all, for records that keep frequencies at which that shows.

The passes of faults/charging.py would diverge at a resonance, so the same equations are solved directly here. With Z
the section's series impedance, H half its shunt admittance, i the fault's current at the share p of its length, and
q = 1 - p, the voltage at the fault is

    vf = G·(q·v1 + p·v2 - p·q·Z·i),    G = (1 + p·q·Z·H)⁻¹

The ends supply q·(i + H·vf - H·v1) and p·(i + H·vf - H·v2) more than before. With vf put in, that is ΔY·v + B·i:

    ΔY = | q·(q·HG - H)   p·q·HG       |        B = | q·(1 - p·q·HG·Z) |
         | p·q·HG         p·(p·HG - H) |            | p·(1 - p·q·HG·Z) |

What the ports supply lowers their voltages v through Zports. So they supply S·i, and the fault sees Zfault:

    S = (1 + ΔY·Zports)⁻¹·B
    Zfault = G·(q·F1 + p·F2 + p·q·Z),    where F1 and F2 are the rows of F = Zports·S at the two ends

If anything else, such as a pole, would raise the ports' voltages by Δv, they supply a further (1 + ΔY·Zports)⁻¹·ΔY·Δv.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index
from ..faults.site import Site
from ..network.places import LINE_PORTS, SECOND_END
from ..numerics.arithmetic import invert, scaled
from ..numerics.compiling import subroutine
from ..numerics.simd import SimdArray, as_simd, simd_zeros


class SplitWorkspace(NamedTuple):
    """The matrices in the equations above. Only `shares` and `supplied` are results."""

    shares: SimdArray  # (port, phase): S
    delta_v: SimdArray  # (port, 1): Δv, for `supply_rise`
    supplied: SimdArray  # (port, 1): from that
    g: SimdArray  # (phase, phase)
    hg: SimdArray  # (phase, phase)
    product: SimdArray  # (phase, phase): whichever is needed next
    delta_y: SimdArray  # (port, port)
    compensation: SimdArray  # (port, port): (1 + ΔY·Zports)⁻¹
    b: SimdArray  # (port, phase)
    f: SimdArray  # (port, phase)
    g_by_rows: SimdArray  # the same memory as `g`, in one dimension, as `invert` takes it
    compensation_by_rows: SimdArray  # likewise
    pivots: Index


def new_split_workspace() -> SplitWorkspace:
    """Empty, for `split_section`."""
    g = simd_zeros(3, 3)
    compensation = simd_zeros(LINE_PORTS, LINE_PORTS)
    return SplitWorkspace(
        shares=simd_zeros(LINE_PORTS, 3),
        delta_v=simd_zeros(LINE_PORTS, 1),
        supplied=simd_zeros(LINE_PORTS, 1),
        g=g,
        hg=simd_zeros(3, 3),
        product=simd_zeros(3, 3),
        delta_y=simd_zeros(LINE_PORTS, LINE_PORTS),
        compensation=compensation,
        b=simd_zeros(LINE_PORTS, 3),
        f=simd_zeros(LINE_PORTS, 3),
        g_by_rows=g.reshape(-1),
        compensation_by_rows=compensation.reshape(-1),
        pivots=np.empty(LINE_PORTS, np.int64),
    )


@subroutine
def split_section(site: Site, p: float, workspace: SplitWorkspace) -> None:
    """Put the fault at the share `p` of the site's length: fill `site.z_at_fault` and `workspace.shares`."""
    q = 1.0 - p
    z = site.z_line
    h = site.y_half
    three = np.int64(3)
    six = np.int64(LINE_PORTS)

    # G = (1 + p·q·Z·H)⁻¹
    product = as_simd(workspace.product)
    g = as_simd(workspace.g)
    _multiply(z, h, product, three, three, three)
    for i in range(3):
        for j in range(3):
            g[i, j] = scaled(product[i, j], p * q) + (1.0 if i == j else 0.0)
    invert(as_simd(workspace.g_by_rows), np.int64(0), three, workspace.pivots)

    # ΔY and B
    hg = as_simd(workspace.hg)
    delta_y = as_simd(workspace.delta_y)
    b = as_simd(workspace.b)
    _multiply(h, g, hg, three, three, three)
    _multiply(hg, z, product, three, three, three)
    for i in range(3):
        for j in range(3):
            delta_y[i, j] = scaled(scaled(hg[i, j], q) - h[i, j], q)
            delta_y[i, SECOND_END + j] = scaled(hg[i, j], p * q)
            delta_y[SECOND_END + i, j] = scaled(hg[i, j], p * q)
            delta_y[SECOND_END + i, SECOND_END + j] = scaled(scaled(hg[i, j], p) - h[i, j], p)
            reaching_ends = (1.0 if i == j else 0.0) - scaled(product[i, j], p * q)
            b[i, j] = scaled(reaching_ends, q)
            b[SECOND_END + i, j] = scaled(reaching_ends, p)

    # S = (1 + ΔY·Zports)⁻¹·B
    compensation = as_simd(workspace.compensation)
    shares = as_simd(workspace.shares)
    _multiply(delta_y, site.z_ports, compensation, six, six, six)
    for port in range(LINE_PORTS):
        compensation[port, port] += 1.0
    invert(as_simd(workspace.compensation_by_rows), np.int64(0), six, workspace.pivots)
    _multiply(compensation, b, shares, six, six, three)

    # Zfault = G·(q·F1 + p·F2 + p·q·Z)
    f = as_simd(workspace.f)
    _multiply(site.z_ports, shares, f, six, six, three)
    for i in range(3):
        for j in range(3):
            product[i, j] = scaled(f[i, j], q) + scaled(f[SECOND_END + i, j], p) + scaled(z[i, j], p * q)
    _multiply(g, product, site.z_at_fault, three, three, three)


@subroutine
def supply_rise(workspace: SplitWorkspace) -> None:
    """After `split_section`: fill `workspace.supplied`, from `workspace.delta_v`."""
    one = np.int64(1)
    six = np.int64(LINE_PORTS)
    uncompensated = as_simd(workspace.f)
    _multiply(as_simd(workspace.delta_y), as_simd(workspace.delta_v), uncompensated, six, six, one)
    _multiply(as_simd(workspace.compensation), uncompensated, as_simd(workspace.supplied), six, six, one)


@subroutine
def _multiply(a: SimdArray, b: SimdArray, product: SimdArray, rows: int, between: int, columns: int) -> None:
    """product = a·b, for `a` (rows, between) and `b` (between, columns). Constant sizes let the loops be unrolled."""
    for i in range(rows):
        for j in range(columns):
            total = 0j
            for k in range(between):
                total += a[i, k] * b[k, j]
            product[i, j] = total
