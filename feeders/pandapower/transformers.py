"""Two- and three-winding transformers, as a star of leakage impedances in each sequence.

Impedances here are per unit on 1 MVA and on each winding's tapped voltage. An incidence of 1/kV then makes them ohms.
"""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...package.arrays import Real
from ..circuit import Element
from ..stamps import Stamp, admittance, from_ratio, impedance
from .clarke import ZERO, advanced
from .earthing import neutral_ohm
from .mag0 import mag0_ratio
from .options import LoadFlowOptions
from .rows import Row
from .taps import Steps, characteristic, tap_factors
from .vector_groups import EARTHED, vector_group
from .wiring import Wiring

LOSS_TOLERANCE = 0.02  # the load losses of three pairs of windings may disagree by this share of the reactance
Leg = tuple[Real, complex]  # a winding's voltage as (axis, node), all zeros if shorted; and its leakage impedance
LEAST_STEP = 1.2  # a ratio of voltages below this may be a regulator's, which has no high side


@dataclass(frozen=True)
class SequenceWinding:
    """How one winding's voltage in each sequence follows from the voltages of the transformer's nodes."""

    connection: str  # "y", "yn", "d", "z" or "zn"
    kv: float  # rated, times the tap
    tap: float  # per unit
    alpha_beta: Real  # (2, node): its voltage, in step with the other windings'
    zero: Real  # (1, node)


@dataclass(frozen=True)
class EquivalentCircuit:
    """Makes the stamps of one transformer's sequence circuits, between its windings."""

    row: Row
    windings: list[SequenceWinding]
    nodes: tuple[int, ...]
    frequency_hz: float
    options: LoadFlowOptions

    def star(self, legs: list[Leg]) -> list[Stamp]:
        """Impedances that meet at a star point, written as coupled branches from the first leg to each other one.

        That needs no node for the star point, and stays passive where one leg of a three-winding unit is negative.
        """
        if len(legs) < 2 or not any(voltage.any() for voltage, _ in legs):
            return []
        (first, common), *rest = legs
        coupled = common + np.diag([z for _, z in rest])
        least_r, least_x = (np.linalg.eigvalsh(part)[0] for part in (coupled.real, coupled.imag))
        if least_x < 0 or least_r < -LOSS_TOLERANCE * least_x or least_r + least_x <= 0:
            raise self.row.error("no real transformer has this set of short-circuit voltages. Check its vk and vkr.")
        incidence = np.vstack([first - voltage for voltage, _ in rest])
        # In ohms at the first winding, so that the incidence holds plain turns ratios.
        kv = self.windings[0].kv
        return [impedance(self.nodes, incidence * kv, np.kron(coupled, np.eye(len(first))) * kv**2, self.frequency_hz)]

    def to_earth(self, winding: SequenceWinding, z_pu: complex) -> list[Stamp]:
        return self.star([(winding.zero, z_pu), (0 * winding.zero, 0)])

    def magnetising(self, shares: ArrayLike, y_pu: complex) -> list[Stamp]:
        """An admittance across the sum of the windings' voltages, each weighted by its share."""
        kv = self.windings[0].kv
        incidence = np.tensordot(np.asarray(shares), [winding.alpha_beta for winding in self.windings], axes=1)
        return [admittance(self.nodes, incidence * kv, y_pu / kv**2, self.frequency_hz)] if y_pu else []

    def neutral_pu(self, winding: SequenceWinding) -> complex:
        """Three times the neutral impedance, which belongs to the earthed winding of the highest voltage."""
        if winding is not next((each for each in self.windings if each.connection in EARTHED), None):
            return 0
        return 3 * neutral_ohm(self.row) / winding.kv**2


def _refuse_reversed(row: Row, wiring: Wiring) -> None:
    """With its buses exchanged, a transformer steps the voltage the wrong way."""
    hv_bus_kv, lv_bus_kv = wiring.voltage_kv(row, "hv_bus"), wiring.voltage_kv(row, "lv_bus")
    rated_ratio = row.number("vn_hv_kv", sign="positive") / row.number("vn_lv_kv", sign="positive")
    if min(rated_ratio, lv_bus_kv / hv_bus_kv) > LEAST_STEP:
        raise row.error(
            f"its hv_bus is of {hv_bus_kv:g} kV and its lv_bus of {lv_bus_kv:g} kV, against its windings. Exchange "
            f"net.{row.table}.hv_bus and lv_bus."
        )


def transformer(row: Row, wiring: Wiring, steps: Steps) -> Element:
    sides = ("hv", "lv") if row.table == "trafo" else ("hv", "mv", "lv")
    shift_columns = ("shift_degree",) if row.table == "trafo" else ("shift_mv_degree", "shift_lv_degree")
    terminals = wiring.ends(row, *(f"{side}_bus" for side in sides))
    _refuse_reversed(row, wiring)
    step = None
    if row.flag("tap_dependency_table", False):
        step = characteristic(row, "tap_pos", steps, "trafo_characteristic_table")
        stepped = {column: value for column, value in step.cells.items() if column[:2] == "vk" and step.has(column)}
        row = replace(row, cells=row.cells | stepped)
    windings, lags_deg = [], []
    for side, connection, lag_deg, tap, place in zip(
        sides, *vector_group(row, shift_columns), tap_factors(row, sides, step), np.eye(len(sides)), strict=True
    ):
        kv = row.number(f"vn_{side}_kv", sign="positive") * abs(tap)
        polarity = -1 if round(lag_deg / 30) % 4 == 2 else 1  # clock numbers 2, 6 and 10 are reversed windings
        lags_deg.append(lag_deg - math.degrees(cmath.phase(tap)))
        axes = advanced(lags_deg[-1])
        windings.append(
            SequenceWinding(connection, kv, abs(tap), np.kron(place, axes) / kv, np.kron(place, ZERO) * polarity / kv)
        )
    nodes = tuple(node for terminal in terminals for node in terminal.phases)
    circuit = EquivalentCircuit(row, windings, nodes, wiring.frequency_hz, wiring.options)
    for winding, terminal, lag_deg in zip(windings, terminals, lags_deg, strict=True):
        if winding.connection in EARTHED and circuit.neutral_pu(winding) == 0:
            wiring.solid_neutrals.append((row.name, terminal))
        if row.in_service:
            wiring.transformer_shifts.append((nodes[0], terminal.phases[0], lag_deg - lags_deg[0]))
    stamps = _two_windings(circuit) if row.table == "trafo" else _three_windings(circuit)
    return Element(row.name, "transformer", terminals, tuple(stamps), row.in_service)


def _two_windings(circuit: EquivalentCircuit) -> list[Stamp]:
    row, (high, low) = circuit.row, circuit.windings
    sn_mva, parallel = row.number("sn_mva", sign="positive"), row.number("parallel", 1.0, "positive")
    z = _leakage(row, "") / (sn_mva * parallel)
    stamps = _positive_sequence(circuit, z, parallel * _no_load_admittance(row, sn_mva))
    if high.connection in EARTHED or low.connection in EARTHED:
        stamps += _zero_sequence(circuit, _zero_leakage(row, "") / (sn_mva * parallel))
    return stamps


def _positive_sequence(circuit: EquivalentCircuit, z: complex, y: complex) -> list[Stamp]:
    """The leakage impedance z and the magnetising admittance y, as runpp's T or π circuit."""
    row = circuit.row
    high, low = (winding.alpha_beta for winding in circuit.windings)
    leakage = circuit.star([(high, z), (low, 0)])
    if y == 0:
        return leakage
    if circuit.options.trafo_model == "pi":
        return leakage + circuit.magnetising([1, 0], y / 2) + circuit.magnetising([0, 1], y / 2)
    h = _share(row, "leakage_reactance_ratio_hv", row.number("leakage_reactance_ratio_hv", 0.5))
    h_resistance = _share(row, "leakage_resistance_ratio_hv", row.number("leakage_resistance_ratio_hv", 0.5))
    if h_resistance != h:
        z_high = complex(h_resistance * z.real, h * z.imag)
        return circuit.star([(high, z_high), (low, z - z_high), (0 * low, 1 / y)])
    # The T circuit has h·z, then y, then (1 - h)·z. That equals z between the windings, with y and h·(1 - h)·z in
    # series across the voltage (1 - h)·V_high + h·V_low.
    return leakage + circuit.magnetising([1 - h, h], 1 / (1 / y + h * (1 - h) * z))


def _no_load_admittance(row: Row, sn_mva: float) -> complex:
    """G - jB from the no-load test: G is the iron loss, and |Y| the no-load current."""
    loss_mw = row.number("pfe_kw", 0.0, "not negative") / 1e3
    no_load_mva = row.number("i0_percent", 0.0) / 100 * sn_mva  # its sign has no effect, as in pandapower
    return complex(loss_mw, -math.sqrt(max(no_load_mva**2 - loss_mw**2, 0)))


def _zero_sequence(circuit: EquivalentCircuit, z0: complex) -> list[Stamp]:
    """The circuits of pandapower's calc_sc. Each value is asked for only by the groups that depend on it."""
    row, (high, low) = circuit.row, circuit.windings

    def magnetising() -> complex:
        return from_ratio(abs(z0) * mag0_ratio(row), row.needed("mag0_rx", 0.0))

    def high_share() -> float:
        return _share(row, "si0_hv_partial", row.needed("si0_hv_partial", 0.9))

    if high.connection == low.connection == "yn":
        through, share = z0 + circuit.neutral_pu(high), high_share()
        return circuit.star(
            [(high.zero, share * through), (low.zero, (1 - share) * through), (0 * low.zero, magnetising())]
        )
    stamps = []
    for winding, other in ((high, low), (low, high)):
        if winding.connection == "zn":  # a zigzag balances its own ampere-turns
            z = z0 * high_share() if winding is high else z0
        elif winding.connection != "yn":
            continue
        elif other.connection == "d":
            z = z0
        else:
            z = magnetising() + (z0 * (1 - high_share()) if winding is low and other.connection == "zn" else z0)
        stamps += circuit.to_earth(winding, z + circuit.neutral_pu(winding))
    return stamps


def _three_windings(circuit: EquivalentCircuit) -> list[Stamp]:
    row, windings, sides = circuit.row, circuit.windings, ("hv", "mv", "lv")
    ratings = [row.number(f"sn_{side}_mva", sign="positive") for side in sides]

    def star_legs(tests: list[complex]) -> list[complex]:
        """From the tests hv-mv, mv-lv and lv-hv, each on the smaller rating of its pair."""
        pairs = [z / min(ratings[k], ratings[(k + 1) % 3]) for k, z in enumerate(tests)]
        legs = [sum(pairs) / 2 - pairs[(k + 1) % 3] for k in range(3)]
        if row.flag("tap_at_star_point", False):  # the leg's ohms then stay as they are at the terminal
            return [z / winding.tap**2 for z, winding in zip(legs, windings, strict=True)]
        return legs

    legs = star_legs([_leakage(row, f"_{side}") for side in sides])
    stamps = circuit.star([(winding.alpha_beta, z) for winding, z in zip(windings, legs, strict=True)])

    # The magnetising branch belongs to the leg of `loss_side`, or to the star point.
    weights = np.array([legs[k - 1] * legs[k - 2] for k in range(3)])
    at_star_point = (weights / weights.sum()).real  # the share of each winding's voltage in that of the star point
    side = row.choice("loss_side", (*sides, "star"), circuit.options.trafo3w_losses)
    y = _no_load_admittance(row, ratings[0 if side == "star" else sides.index(side)])
    at_terminal = at_star_point if side == "star" else np.eye(3)[sides.index(side)]
    if circuit.options.trafo_model == "pi":
        stamps += circuit.magnetising(at_terminal, y / 2) + circuit.magnetising(at_star_point, y / 2)
    else:
        stamps += circuit.magnetising((at_terminal + at_star_point) / 2, y)

    if any(winding.connection in EARTHED for winding in windings):
        coupled: list[Leg] = []
        for winding, z in zip(windings, star_legs([_zero_leakage(row, f"_{side}") for side in sides]), strict=True):
            if winding.connection == "zn":
                stamps += circuit.to_earth(winding, z + circuit.neutral_pu(winding))
            elif winding.connection in ("yn", "d"):
                coupled.append((winding.zero * (winding.connection == "yn"), z + circuit.neutral_pu(winding)))
        stamps += circuit.star(coupled)
    return stamps


def _leakage(row: Row, pair: str) -> complex:
    vk, vkr = f"vk{pair}_percent", f"vkr{pair}_percent"
    return _from_test(row, vkr, row.number(vk, sign="positive"), row.number(vkr, sign="not negative"))


def _zero_leakage(row: Row, pair: str) -> complex:
    """As in pandapower, a 0 stands for the positive-sequence value."""
    vk, vkr = row.number(f"vk{pair}_percent"), row.number(f"vkr{pair}_percent")
    vk0 = row.needed(f"vk0{pair}_percent", vk, f"vk{pair}_percent") or vk
    same_angle = vkr * vk0 / vk
    vkr0 = row.needed(f"vkr0{pair}_percent", same_angle, "giving the positive sequence's R/X") or min(vkr, vk0)
    return _from_test(row, f"vkr0{pair}_percent", vk0, vkr0)


def _from_test(row: Row, vkr_column: str, vk_percent: float, vkr_percent: float) -> complex:
    if vkr_percent > vk_percent:
        raise row.bad(vkr_column, f"at most the short-circuit voltage of {vk_percent:g}%")
    return complex(vkr_percent, math.sqrt(vk_percent**2 - vkr_percent**2)) / 100


def _share(row: Row, column: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise row.bad(column, "a share from 0 to 1")
    return value
