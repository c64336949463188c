"""A first study for a feeder: fitted to its voltage and size, and tried before it is handed over."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np

from ...feeders.circuit import LOW_VOLTAGE_KV, Circuit
from ...feeders.reading import BUILT_IN
from ...formats.files import PathLike
from ...formats.inputs import noting_inputs
from ...formats.outputs import check_output, new_file
from ...package.errors import InputError
from ..sweep.plan import Plan
from .meters import default_meters
from .primary import VOLTAGE_MATCH, head_meters, primary_kv
from .reader import make_study, open_feeder
from .values import Range
from .zones import with_zones, zone_names


class LoadRanges(NamedTuple):
    """The keys of `[conditions]` that decide whether a feeder can carry them all."""

    load: Range
    load_spread: float
    generation: Range


CASES = 1_500_000  # about how many the study has
FEWEST_CONDITIONS, MOST_CONDITIONS = 20, 2000
# Each is tried in turn until the feeder can carry every condition. The last is for a transmission network, whose slack
# cannot make up for the other generators.
LOADINGS = (
    LoadRanges(load=Range(0.3, 1.3), load_spread=0.3, generation=Range(0.0, 1.0)),
    LoadRanges(load=Range(0.3, 1.0), load_spread=0.2, generation=Range(0.0, 1.0)),
    LoadRanges(load=Range(0.3, 0.7), load_spread=0.1, generation=Range(0.0, 1.0)),
    LoadRanges(load=Range(0.95, 1.0), load_spread=0.05, generation=Range(0.95, 1.0)),
)
TRIAL_BATCH = 20  # conditions whose load flows are tried together
SOURCE_VOLTAGE_PU = (1.0, 1.05)  # where a substation's voltage is usually held
VOLTAGE_MARGIN_PU = 0.01  # beyond that, so that a model trained on the study has seen both ends well
MOST_HEADS = 12  # a meter on each of more feeders would make a first database of gigabytes


@noting_inputs()
def starter_study(
    feeder: PathLike, path: PathLike, force: bool = False, length_unit: str | None = None
) -> tuple[str, ...]:
    """Write a commented study that runs as it stands, as `faultsweep init` does.

    It faults every line of the primary, is metered at the primary's head, and allows for the default `[uncertainty]`.
    Its load flows are tried first, and its load and generation are narrowed until the feeder can carry them all.

    Args:
        feeder: "rural75" or "dg66", or the path of a pandapower `.json`, an OpenDSS `.dss` or a database.
        path: the TOML file to write. It names the feeder by a path relative to itself.
        force: replace that file if it exists.
        length_unit: such as "ft" or "km", for the lines of an OpenDSS script that state no unit.

    Returns:
        One sentence for each thing that had to be assumed about the feeder.

    Raises:
        InputError: if the feeder cannot be read or its load flow does not converge, or if `path` exists.

    Example:
        starter_study("rural75", "study.toml")
    """
    check_output(path, force)
    try:
        circuit, assume = open_feeder(feeder, None, length_unit), ""
    except InputError:
        circuit = open_feeder(feeder, "typical", length_unit)
        assume = 'assume = "typical"  # fills in data that the feeder lacks\n'
    if length_unit:
        assume += f"length_unit = {_toml(length_unit)}  # of the lines that state none\n"
    check_output(path, force)  # again, now that the files that the feeder reads are known
    name = str(feeder) if str(feeder).lower() in BUILT_IN else _relative(Path(feeder), Path(path).parent)
    fields = {"feeder": _toml(name), "assume": assume, **_fitted(circuit)}
    template = Template((Path(__file__).parent / "starter.toml").read_text("utf-8"))

    def trial(count: int, loading: LoadRanges) -> tuple[str, Plan]:
        load = _drawn(loading.load)
        generation = _drawn(loading.generation)
        text = template.substitute(fields, count=count, load=load, spread=loading.load_spread, generation=generation)
        return text, Plan(make_study(**{**tomllib.loads(text), "feeder": circuit}))

    _, one_condition = trial(1, LOADINGS[0])
    round_count = float(f"{CASES / one_condition.case_count:.1g}")
    count = int(np.clip(round_count, FEWEST_CONDITIONS, MOST_CONDITIONS))
    trials = (trial(count, loading) for loading in LOADINGS)
    text = next((text for text, plan in trials if _carries(plan)), None)
    if text is None:
        raise InputError(
            f"{feeder}: its load flow does not converge, as saved or at 70% of its load. Check the loads' units; "
            "where there is no earth, connect loads and generators in delta."
        )
    with new_file(path, force) as draft:
        draft.write_text(text, "utf-8")
    return circuit.assumptions


def _fitted(circuit: Circuit) -> dict[str, str]:
    """The template's fields that depend on the feeder."""
    level_kv = primary_kv(circuit)
    phase_lines = [line for line in circuit.lines if line.in_service and max(line.terminals[0].phases) >= 0]
    lines_kv = np.array([circuit.buses[line.terminals[0].bus].voltage_kv for line in phase_lines])
    on_primary = abs(lines_kv / level_kv - 1) <= VOLTAGE_MATCH
    generates = any(part.kind in ("machine", "inverter") for part in circuit.sources + circuit.devices)
    frequency_hz = circuit.frequency_hz
    return {
        "meters": _toml(_meters(circuit)),
        "zones": _zones(circuit),
        "unless_it_generates": "" if generates else "# ",
        "source_voltage": _source_voltage(circuit),
        "frequency": f"{{ min = {frequency_hz - 0.2:g}, max = {frequency_hz + 0.2:g} }}",
        "buses": '[]                      # or "all", or names' if on_primary.any() else '"all"',
        "lines": '"all"                   # or names' if on_primary.any() else "[]",
        "voltage": ("# " if on_primary.all() else "") + f"voltage_kv = {level_kv:.4g}  # keeps to the primary",
        "resistance": "40" if level_kv > LOW_VOLTAGE_KV else "0.5",
        "rate": f"{32 * frequency_hz:g}",
    }


def _meters(circuit: Circuit) -> tuple[str, ...]:
    heads = circuit.meters or head_meters(circuit)
    return heads if len(heads) <= MOST_HEADS else min(heads, default_meters(circuit), key=len)


def _source_voltage(circuit: Circuit) -> str:
    """The usual range, widened to hold every grid's saved voltage."""
    saved_pu = [source.voltage_pu for source in circuit.sources if source.kind == "grid"]
    low_pu = min([SOURCE_VOLTAGE_PU[0], *saved_pu]) - VOLTAGE_MARGIN_PU
    high_pu = max([SOURCE_VOLTAGE_PU[1], *saved_pu]) + VOLTAGE_MARGIN_PU
    return f"{{ min = {low_pu:.2f}, max = {high_pu:.2f} }}"


def _zones(circuit: Circuit) -> str:
    if len(zone_names(circuit)) < 2:
        for count in (5, 4, 3, 2):
            with suppress(InputError):  # too few lines for so many
                with_zones(circuit, count)
                return f"zones = {count}"
    return '# zones = "zones.csv"'


def _carries(plan: Plan) -> bool:
    for start in range(0, plan.condition_count, TRIAL_BATCH):
        operating = plan.conditions.operating(np.arange(start, min(start + TRIAL_BATCH, plan.condition_count)))
        before = plan.states[0].network.before_fault(operating)
        if not before.converged.all():
            return False
    return True


def _relative(feeder: Path, folder: Path) -> str:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(feeder.resolve(), folder.resolve())).as_posix()
    return feeder.resolve().as_posix()


def _drawn(limits: Range) -> str:
    return f"{{ min = {limits.min}, max = {limits.max} }}"


def _toml(value: str | tuple[str, ...]) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
