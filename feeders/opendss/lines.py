"""Lines: π sections from the engine's matrices, whatever geometry or code they came from."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..circuit import Bus, Line
from .engine import DssObject, y_prims
from .lengths import LineLengths, LineMatrices
from .netlist import Wired, without_noise


def read_lines(
    wired: Sequence[Wired], buses: Sequence[Bus], frequency_hz: float, lengths: LineLengths
) -> tuple[Line, ...]:
    """Lines with the same number of conductors are read together, which is much the quicker."""
    by_width = defaultdict(list)
    for each in wired:
        by_width[each.width].append(each)
    omega = 2 * np.pi * frequency_hz
    by_name = {}
    for width, group in by_width.items():
        y_s = y_prims([each.item for each in group])
        series_s = -y_s[:, :width, width:]
        shunt_s = 2 * without_noise(y_s[:, :width, :width] - series_s, abs(series_s).max(axis=(1, 2), keepdims=True))
        z_ohm = np.linalg.inv(series_s)
        z_ohm = without_noise(z_ohm, abs(z_ohm).max(axis=(1, 2), keepdims=True))
        matrices = z_ohm.real.copy(), z_ohm.imag / omega, shunt_s.real.copy(), shunt_s.imag / omega
        largest_self_ohm = abs(z_ohm.diagonal(axis1=1, axis2=2)).max(axis=1).tolist()
        for each, *values in zip(group, largest_self_ohm, *matrices, strict=True):
            by_name[each.item.name] = LineMatrices(each.item, *values)
    in_order = [by_name[each.item.name] for each in wired]
    return tuple(
        _line(each, own, length_km, buses)
        for each, own, length_km in zip(wired, in_order, lengths.km(in_order), strict=True)
    )


def _line(wired: Wired, matrices: LineMatrices, length_km: float, buses: Sequence[Bus]) -> Line:
    first, second = wired.terminals(buses)
    return Line(
        wired.item.name,
        (first, second),
        wired.nodes[: wired.width],
        wired.nodes[wired.width :],
        length_km,
        matrices.r_ohm,
        matrices.l_h,
        matrices.g_s,
        matrices.c_f,
        in_service=wired.in_service,
        conductor=_conductor(wired.item),
    )


def _conductor(line: DssObject) -> str | None:
    """The name of its line code or geometry; or of its spacing, with the wires on it."""
    if kind := line.text("linecode") or line.text("geometry"):
        return kind
    return f"{spacing} {line.text('wires')}" if (spacing := line.text("spacing")) else None
