"""The passive part of a pandapower net as OpenDSS commands, written from its tables. Nothing here uses faultsweep.

Transformers are banks of single-phase units, wired winding by winding, so the phase shifts and the zero sequence come
from the connections. Such a bank has no magnetising branch, and a Z0 equal to Z1 unless it has a zigzag.
"""

import cmath
import math
import re
from collections import defaultdict
from itertools import permutations

import pandas as pd

PHASORS = {0: 0, 1: 1, 2: cmath.rect(1, -2 * math.pi / 3), 3: cmath.rect(1, 2 * math.pi / 3)}  # 0: a star point


def cell(row, column, default=0.0):
    return default if pd.isna(row.get(column)) else row[column]


def rows(net, table):
    return [{"index": index, **row} for index, row in net[table].to_dict("index").items() if row["in_service"]]


def pair(z):
    return f"[{z.real:.17g}, {z.imag:.17g}]"


class Script:
    """`commands` make the network; `members[name]` lists the OpenDSS elements that make up each of its elements."""

    def __init__(self, net, frequency_hz=None, line_impedance=1.0):
        self.net, self.line_impedance = net, line_impedance
        self.frequency_hz = frequency_hz or net.f_hz
        self.speed = self.frequency_hz / net.f_hz  # what every reactance is multiplied by
        self.commands, self.members = [], defaultdict(list)
        self.bus = {index: f"b{index}" for index in net.bus.index}
        switches = net.switch.to_dict("records")
        self.opened = {(row["et"], row["element"], row["bus"]) for row in switches if not row["closed"]}
        couplers = [row for row in switches if row["et"] == "b" and row["closed"]]
        for row in couplers:
            if not cell(row, "z_ohm"):
                gone, kept = self.bus[row["element"]], self.bus[row["bus"]]
                self.bus = {index: kept if name == gone else name for index, name in self.bus.items()}
        for row in couplers:
            if z_ohm := cell(row, "z_ohm") * complex(2, self.speed) / math.sqrt(5):
                self.series(row["name"], self.bus[row["bus"]], self.bus[row["element"]], z_ohm, z_ohm)
        for row in rows(net, "line"):
            self.commands.append(self.section(self.new(row["name"], "line"), row, *self.line_ends(row), 1.0))
        for row in rows(net, "impedance"):
            base_ohm = net.bus.vn_kv[row["from_bus"]] ** 2 / row["sn_mva"]
            z1, z0 = (complex(row[f"rft{k}_pu"], row[f"xft{k}_pu"] * self.speed) * base_ohm for k in ("", "0"))
            self.series(row["name"], self.bus[row["from_bus"]], self.bus[row["to_bus"]], z1, z0)
        for row in rows(net, "shunt"):
            q_mvar = row["q_mvar"] * (self.speed if row["q_mvar"] < 0 else 1 / self.speed)
            z_ohm = row["vn_kv"] ** 2 / complex(row["p_mw"], -q_mvar) / row["step"]
            star = "earth.0" if cell(row, "earthed", True) else f"shunt{row['index']}.1"
            for phase in (1, 2, 3):
                self.add(
                    row["name"], "reactor", f"phases=1 bus1={self.bus[row['bus']]}.{phase} bus2={star} z={pair(z_ohm)}"
                )
        for row in rows(net, "trafo"):
            self.two_windings(row)
        for row in rows(net, "trafo3w"):
            self.three_windings(row)

    def new(self, owner, kind):
        name = f"{kind}.e{sum(map(len, self.members.values()))}"
        self.members[owner].append(name)
        return name

    def add(self, owner, kind, properties):
        self.commands.append(f"new {self.new(owner, kind)} {properties}")

    def end(self, kind, row, column):
        """The OpenDSS bus at one end of an element: one of its own where that end is cut off."""
        bus = row[column]
        cut = (kind, row["index"], bus) in self.opened or not self.net.bus.in_service[bus]
        return f"cut{kind}{row['index']}at{bus}" if cut else self.bus[bus]

    def line_ends(self, row):
        return self.end("l", row, "from_bus"), self.end("l", row, "to_bus")

    def section(self, name, row, start, end, share):
        series = self.line_impedance / row["parallel"]
        values = " ".join(
            f"r{k}={row[f'r{own}_ohm_per_km'] * series} x{k}={row[f'x{own}_ohm_per_km'] * series * self.speed} "
            f"c{k}={row[f'c{own}_nf_per_km'] * row['parallel']}"
            for k, own in (("1", ""), ("0", "0"))
        )
        return f"new {name} bus1={start} bus2={end} {values} length={row['length_km'] * share}"

    def series(self, owner, start, end, z1, z0):
        self.add(
            owner, "line", f"bus1={start} bus2={end} r1={z1.real} x1={z1.imag} r0={z0.real} x0={z0.imag} c1=0 c0=0"
        )

    def test_pu(self, row, suffix, rating_mva):
        """A short-circuit test, per unit on 1 MVA."""
        vk, vkr = row[f"vk{suffix}_percent"], row[f"vkr{suffix}_percent"]
        return complex(vkr, math.sqrt(vk**2 - vkr**2) * self.speed) / 100 / rating_mva

    def two_windings(self, row):
        rating_mva = row["sn_mva"] * row["parallel"]
        z1, z0 = self.test_pu(row, "", rating_mva), self.test_pu(row, "0", rating_mva)
        high, low = re.findall("yn|zn|y|z|d", row["vector_group"].lower())
        # All of a zigzag's Z0 is in its own half-windings.
        z_high = z0 * row["si0_hv_partial"] if high[0] == "z" else z1 - z0 if low[0] == "z" else z1 / 2
        self.bank(row, "t", [("hv", high, 0, z_high), ("lv", low, row["shift_degree"], z1 - z_high)])

    def three_windings(self, row):
        hm, ml, lh = (
            self.test_pu(row, f"_{one}", min(row[f"sn_{one}_mva"], row[f"sn_{other}_mva"]))
            for one, other in (("hv", "mv"), ("mv", "lv"), ("lv", "hv"))
        )
        legs = (hm + lh - ml) / 2, (hm + ml - lh) / 2, (ml + lh - hm) / 2
        lags = 0, row["shift_mv_degree"], row["shift_lv_degree"]
        connections = re.findall("yn|y|d", row["vector_group"].lower())
        self.bank(row, "t3", list(zip(("hv", "mv", "lv"), connections, lags, legs, strict=True)))

    def bank(self, row, kind, windings):
        """`windings` are (side, connection, lag in degrees, leakage per unit on 1 MVA)."""
        limbs = [[], [], []]
        neutral_ohm = complex(cell(row, "rn_ohm"), cell(row, "xn_ohm") * self.speed)
        first_deg = 0 if windings[0][1][0] == "y" else 30  # the angle of the first limb's flux
        for side, connection, lag_deg, z_pu in windings:
            bus, kv = self.end(kind, row, f"{side}_bus"), row[f"vn_{side}_kv"]
            if row["tap_side"] == side:
                kv *= 1 + (row["tap_pos"] - row["tap_neutral"]) * row["tap_step_percent"] / 100
            star = 10 * (row["index"] + 1) + 500 * (kind == "t3")  # a spare node of the bus, with three more after it
            if connection.endswith("n") and not neutral_ohm:
                nodes = {0: 0}
            else:
                nodes = {0: star}
                # An unearthed star point is held by a leak, without which some have no defined voltage.
                z_ohm = neutral_ohm if connection.endswith("n") else 1e9 * kv**2 + 0j
                neutral_ohm *= not connection.endswith("n")
                if connection != "d":
                    self.add(None, "reactor", f"phases=1 bus1={bus}.{star} bus2={bus}.0 z={pair(z_ohm)}")
            nodes |= {phase: phase for phase in (1, 2, 3)}
            angles = [cmath.rect(1, math.radians(first_deg + lag_deg - 120 * limb)) for limb in range(3)]
            if connection[0] == "z":  # each phase is a coil on one limb, less a coil on another
                for phase in (1, 2, 3):
                    signed = [(i, j, s) for i, j in permutations(range(3), 2) for s in (1, -1) if (j - i) % 3 == 1]
                    outer, inner, sign = next(
                        (i, j, s) for i, j, s in signed if _along(s * (angles[i] - angles[j]), PHASORS[phase])
                    )
                    coils = ((outer, (phase, star + phase)[::sign]), (inner, (nodes[0], star + phase)[::sign]))
                    for limb, ends in coils:
                        limbs[limb].append((f"{bus}.{ends[0]}.{ends[1]}", kv / 3, 1.5 * z_pu))
                continue
            choices = [ends for ends in permutations(range(4), 2) if (0 in ends) == (connection != "d")]
            for limb, angle in zip(limbs, angles, strict=True):
                one, other = next((i, j) for i, j in choices if _along(PHASORS[i] - PHASORS[j], angle))
                limb.append((f"{bus}.{nodes[one]}.{nodes[other]}", kv if connection == "d" else kv / 3**0.5, z_pu))
        for coils in limbs:
            each = " ".join(
                f"wdg={k + 1} bus={bus} kv={kv} kva={1000 / 3} %r={100 * z.real}"
                for k, (bus, kv, z) in enumerate(coils)
            )
            tests = [100 * (a[2] + b[2]).imag for k, a in enumerate(coils) for b in coils[k + 1 :]]
            properties = f"phases=1 windings={len(coils)} ppm_antifloat=0 {each} xscarray={list(map(float, tests))}"
            self.add(row["name"], "transformer", properties)


def _along(one, other):
    return abs(cmath.phase(one / other)) < 1e-6
