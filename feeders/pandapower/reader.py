"""From a pandapower net, in memory or saved, to a Circuit."""

import gc
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...package.errors import InputError, first_few
from ..circuit import Circuit, Element
from . import branches, devices, sources
from .mag0 import mag0_unit
from .names import label, unique_names
from .options import applied_options, refused_options
from .phase_shifts import shifts_drive_current
from .rows import Findings, Row
from .tables import Table, from_file, from_memory
from .taps import by_step
from .transformers import transformer
from .wiring import Wiring

MOST_BUSES = 500_000
SOURCES = {"ext_grid": sources.grid, "gen": sources.generator}
DEVICES = {
    "sgen": devices.static_generator,
    "asymmetric_sgen": devices.static_generator,
    "storage": devices.static_generator,
    "motor": devices.motor,
    "load": devices.load,
    "asymmetric_load": devices.load,
    "ward": devices.ward,
}
# Where two tables use one name, the earlier keeps it: these are in the order in which studies need them.
ELEMENTS = ("line", "trafo", "trafo3w", *SOURCES, "switch", "impedance", "shunt", *DEVICES)
LOOKED_UP = ("bus_geodata", "trafo_characteristic_table", "shunt_characteristic_table")
EMPTY = Table([], [])


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """A large net makes millions of objects with no reference cycles, and collecting them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_garbage_collection_paused()
def read_json(path: Path, typical: bool) -> Circuit:
    return _read(from_file(path), str(path), path.stem, typical)


@_garbage_collection_paused()
def read_net(net: Mapping[str, Any], typical: bool) -> Circuit:
    """`net` holds DataFrames, or Tables. It is left as it is."""
    name = label(net.get("name")) or "pandapower net"
    return _read(from_memory(net), name, name, typical)


def _read(net: dict[str, Any], origin: str, default_name: str, typical: bool) -> Circuit:
    version = _version(net, origin)
    findings = Findings(origin, version, mag0_unit(net, version, origin))
    header = Row("net", None, default_name, net, findings)
    saved_options = Row("user_pf_options", None, default_name, net.get("user_pf_options") or {}, findings)
    if not isinstance(saved_options.cells, Mapping):
        raise header.bad("user_pf_options", "a dictionary")
    rows = _rows(net, findings)
    wiring = Wiring(rows, header.number("f_hz", sign="positive"), applied_options(saved_options))

    def connected(table: str) -> list[Row]:
        return [row for row in rows[table] if row.in_service and wiring.is_in_service(row)]

    lines = tuple(branches.line(row, wiring) for row in rows["line"])
    elements = _elements(rows, wiring)
    all_sources = tuple(make(row, wiring) for table, make in SOURCES.items() for row in connected(table))
    all_devices = tuple(make(row, wiring) for table, make in DEVICES.items() for row in connected(table))

    circuit = Circuit(
        name=label(net.get("name")) or default_name,
        frequency_hz=wiring.frequency_hz,
        node_count=wiring.node_count,
        buses=tuple(wiring.buses),
        lines=lines,
        elements=elements,
        sources=all_sources,
        devices=all_devices,
        switches=tuple(wiring.switches),
        assumptions=findings.assumptions(),
        assumed_stars=tuple(wiring.assumed_stars),
        solid_neutrals=tuple(wiring.solid_neutrals),
    )

    problems = _not_modelled(net)
    if saved_options.cells:
        problems += refused_options(saved_options, rows, shifts_drive_current(circuit, wiring.transformer_shifts))
    if not all_sources:
        problems.append("Nothing feeds it. Add an ext_grid or a gen, in service on a bus in service.")
    if findings.gaps and not typical:
        problems += findings.missing()
        problems.append(
            'Fault currents depend on the missing data. Add it, or set assume = "typical" in the study. '
            "Without a study, pass --assume typical."
        )
    if problems:
        raise InputError("\n  ".join([f"{origin}: this network cannot be simulated as it stands.", *problems]))
    return circuit


def _elements(rows: Mapping[str, list[Row]], wiring: Wiring) -> tuple[Element, ...]:
    taps, steps = by_step(rows["trafo_characteristic_table"]), by_step(rows["shunt_characteristic_table"])
    switches = [branches.bus_switch(row, wiring) for row in rows["switch"] if row.word("et") == "b"]
    return (
        *(transformer(row, wiring, taps) for row in rows["trafo"] + rows["trafo3w"]),
        *(branches.series_impedance(row, wiring) for row in rows["impedance"]),
        *(branches.shunt(row, wiring, steps) for row in rows["shunt"] if wiring.is_in_service(row)),
        *(switch for switch in switches if switch is not None),
    )


def _rows(net: dict[str, Any], findings: Findings) -> dict[str, list[Row]]:
    tables = {key: net.get(key, EMPTY) for key in ("bus", *ELEMENTS, *LOOKED_UP)}
    for key, table in tables.items():
        if not isinstance(table, Table) or not all(isinstance(index, int | float) for index in table.index):
            raise InputError(f"{findings.origin}: net.{key} is not a table indexed by numbers, as pandapower makes it.")
        if repeated := [index for index, count in Counter(table.index).items() if count > 1 and key not in LOOKED_UP]:
            raise InputError(
                f"{findings.origin}: net.{key} repeats the index {first_few(repeated)}. Renumber its rows."
            )
    if not 0 < len(tables["bus"].rows) <= MOST_BUSES:
        count = len(tables["bus"].rows)
        raise InputError(
            f"{findings.origin}: {count:,} buses, where a pandapower net of 1 to {MOST_BUSES:,} was expected."
        )
    names = unique_names({"bus": tables["bus"]}) | unique_names({key: tables[key] for key in ELEMENTS})
    return {
        key: [
            Row(key, index, str(name), cells, findings)
            for index, name, cells in zip(table.index, names.get(key) or table.index, table.rows, strict=True)
        ]
        for key, table in tables.items()
    }


def _version(net: dict[str, Any], origin: str) -> tuple[int, ...]:
    """That of the pandapower that saved the net, once its format is known to be one that we read."""
    version = label(net.get("format_version") or net.get("version"))
    if not re.match(r"[23](\.|$)", version):
        raise InputError(
            f'{origin}: the format version is "{version[:20]}", where that of pandapower 2 or 3 was expected. '
            "Load the network with pandapower 3 and save it again."
        )
    return tuple(int(number) for number in re.findall(r"\d{1,9}", label(net.get("version")) or version)[:3])


def _not_modelled(net: dict[str, Any]) -> list[str]:
    """A sentence for each table with something in service that would change the result."""
    problems = []
    for key, table in net.items():
        if key in ELEMENTS or not isinstance(table, Table):
            continue
        active = [
            label(cells.get("name")) or f"{key} {index}"
            for index, cells in zip(table.index, table.rows, strict=True)
            if cells.get("in_service") and (_acts(cells.get("object")) if key == "controller" else _has_bus(cells))
        ]
        if active:
            first = (
                "Run pandapower.control.run_control(net) to keep their settings, then" if key == "controller" else ""
            )
            remedy = f"{first or 'Replace them with elements that are, or'} set their in_service to False."
            problems.append(f"{key}: not modelled ({first_few(active)}). {remedy}")
    return problems


def _has_bus(cells: dict[str, Any]) -> bool:
    return any("bus" in column.split("_") for column in cells)


def _acts(controller: Any) -> bool:
    """A ConstControl only replays a time series, and leaves a single load flow as it is."""
    kind = controller.get("_class") if isinstance(controller, dict) else type(controller).__name__
    return kind != "ConstControl"
