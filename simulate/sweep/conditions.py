"""A study's operating conditions, in order: switch state, row of the table, each listed key, and then the draws."""

import math
from dataclasses import replace

import numpy as np

from ...package.arrays import Index, Real
from ..solver.network.operating import Operating
from ..study.condition_rows import RULES, generators_of
from ..study.keys import Study
from ..study.values import Value
from .draws import listed, realise, stream, uniform
from .network_errors import NetworkErrors

KEYS = ("load", "load_spread", "generation", "fault_level", "line_impedance", "voltage_pu", "frequency_hz")


class ConditionTable:
    """Any condition of a study, from its index alone."""

    def __init__(self, study: Study) -> None:
        circuit, conditions = study.circuit, study.conditions
        grid = min(circuit.sources, key=lambda source: (source.kind != "grid", source.holds == "power"))
        saved = {"voltage_pu": (float(grid.voltage_pu),), "frequency_hz": (float(circuit.frequency_hz),)}
        self.values: dict[str, Value] = {key: getattr(conditions, key) or saved.get(key, (0.0,)) for key in RULES}
        own_values = conditions.generators or {}
        self.values |= {f"generator {name}": value for name, value in own_values.items()}
        others = ("each load", "each generator", "load_response")
        self.streams = {key: stream(study.seed, key) for key in (*self.values, *others)}
        self.columns = {name: np.array(column) for name, column in (conditions.table or {}).items()}
        self.draws = conditions.count
        self.per_row = self.draws * math.prod(listed(value) for value in self.values.values())
        self.per_state = self.per_row * max(map(len, self.columns.values()), default=1)
        self.sets_voltage = conditions.given("voltage_pu") is not None
        self.consumes = np.array([device.kind in ("load", "motor") for device in circuit.devices], bool)
        self.errors = None if study.uncertainty is None else NetworkErrors(circuit, study.uncertainty, study.seed)
        self._grid_row = circuit.sources.index(grid)

        names = [part.name for part in generators_of(circuit)]
        differ = own_values or conditions.given("generation_spread") or self.columns.keys() & names
        self.generators = names if differ else []  # every one, if any has a share of its own
        self._holds_power = np.array([source.holds == "power" for source in circuit.sources])
        devices = [device.name for device in circuit.devices]
        named = self.columns.keys() - RULES
        self._own_loads = [row for row in np.flatnonzero(self.consumes) if devices[row] in named]
        self._own_load_shares = np.array([self.columns[devices[row]] for row in self._own_loads]).T  # (row, load)

    def labels(self, indices: Index) -> dict[str, np.ndarray]:
        """What a database stores of these conditions, by the names of its arrays."""
        rows = indices % self.per_state // self.per_row
        found = {}
        rest = indices // self.draws
        for key in reversed(self.values):  # the last key's list runs fastest
            rest, steps = np.divmod(rest, listed(self.values[key]))
            if key in self.columns:
                found[key] = self.columns[key][rows]
            else:
                found[key] = realise(self.values[key], self.streams[key], indices, steps)
        labels: dict[str, np.ndarray] = {key: found[key] for key in KEYS}
        if self.columns:
            labels["table_row"] = rows
        if self.generators:
            labels["generator_share"] = self._generator_shares(indices, rows, found)
        if self.errors is not None:
            share = uniform(self.streams["load_response"], indices.astype(np.uint64))
            labels["load_response"] = self.errors.uncertainty.load_response * share
            labels["grid_impedance"] = self.errors.grid_impedance(indices)[:, self._grid_row]
        return labels

    def operating(self, indices: Index, labels: dict[str, np.ndarray] | None = None) -> Operating:
        """These conditions as the solver takes them, with the study's `[uncertainty]` drawn if it has one."""
        labels = labels or self.labels(indices)
        load = labels["load"][:, None]
        if self._own_loads:
            load = np.repeat(load, len(self.consumes), axis=1)
            load[:, self._own_loads] = self._own_load_shares[labels["table_row"]]
        if labels["load_spread"].any():
            within_one = self._within_one("each load", indices, len(self.consumes))
            load = load * (1 + labels["load_spread"][:, None] * within_one)
        device_scale = np.where(self.consumes, load, labels["generation"][:, None])
        source_generation = None
        if self.generators:
            of_sources, of_devices = np.split(labels["generator_share"], [self._holds_power.sum()], axis=1)
            device_scale[:, ~self.consumes] = of_devices
            source_generation = np.ones((len(indices), len(self._holds_power)))
            source_generation[:, self._holds_power] = of_sources
        operating = Operating(
            frequency_hz=labels["frequency_hz"],
            line_impedance=labels["line_impedance"],
            fault_level=labels["fault_level"],
            generation=labels["generation"],
            voltage_pu=labels["voltage_pu"] if self.sets_voltage else None,
            device_scale=device_scale,
            source_generation=source_generation,
        )
        if self.errors is None:
            return operating
        if self.errors.uncertainty.load_response > 0:
            operating = replace(operating, load_response=labels["load_response"])
        return self.errors.applied(operating, indices)

    def _generator_shares(self, indices: Index, rows: Index, found: dict[str, Real]) -> Real:
        """(condition, generator). The spread takes none below 0, and none that was not so already above 1."""
        shares = np.repeat(found["generation"][:, None], len(self.generators), axis=1)
        for column, name in enumerate(self.generators):
            if name in self.columns and name not in RULES:
                shares[:, column] = self.columns[name][rows]
            elif f"generator {name}" in found:
                shares[:, column] = found[f"generator {name}"]
        offsets = found["generation_spread"][:, None] * self._within_one("each generator", indices, shares.shape[1])
        return np.clip(shares + offsets, 0, np.maximum(shares, 1))

    def _within_one(self, name: str, indices: Index, count: int) -> Real:
        """(condition, count): uniform from -1 to 1, out of the stream of this name."""
        counters = (indices[:, None] * count + np.arange(count)).astype(np.uint64)
        return 2 * uniform(self.streams[name], counters) - 1
