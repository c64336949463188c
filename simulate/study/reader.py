"""From a study file, or the same keys in Python, to a Study."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ...feeders.circuit import Circuit
from ...feeders.packing import stored_circuit
from ...feeders.reading import BUILT_IN, SUFFIXES, Feeder, read_feeder
from ...formats.files import PathLike, read_text
from ...formats.hdf import database_files, is_stored, open_file, reading
from ...formats.inputs import note_inputs, remembers_inputs
from ...package.arguments import whole_number
from ...package.errors import InputError
from .checking import known_keys, name_list, names_or_all
from .condition_rows import with_rows
from .fault_mix import refuse_idle_inverter_model, with_mix
from .key_forms import read_keys
from .keys import Conditions, Events, Faults, Study, Uncertainty, Waveforms
from .meters import default_meters
from .protection import PROTECTION_KEYS, with_protection
from .zones import BY_PROTECTION, with_zones

KEYS = (
    "feeder",
    "assume",
    "length_unit",
    "seed",
    "meters",
    "voltages",
    "zones",
    "conditions",
    "faults",
    "events",
    "waveforms",
    "uncertainty",
    "protection",
)
LIMIT_MB = 10
SAMPLES_PER_CYCLE = (16, 32, 2000)  # fewest, default, most


@remembers_inputs
def load_study(path: PathLike) -> Study:
    """Read a study file, or the study that a database was made from.

    Args:
        path: a TOML study file, whose paths are relative to its own folder; or a database.

    Returns:
        The study, with its feeder read and every default filled in.

    Raises:
        InputError: if a key is unknown or out of bounds, or the feeder cannot be read. The message names the file.

    Example:
        study = load_study("study.toml")
    """
    if is_stored(path):
        return stored_study(path)
    if Path(path).suffix.lower() in SUFFIXES or (str(path).lower() in BUILT_IN and not Path(path).exists()):
        raise InputError(
            f"{path}: this is a feeder, not a study. Write a study for it with `faultsweep init --feeder`."
        )
    text = read_text(path, LIMIT_MB)
    with about(path):
        try:
            keys = known_keys(tomllib.loads(text), KEYS, "the study")
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"not valid TOML: {error}. Put text in straight quotes, write decimals with a point, "
                "and write paths with forward slashes."
            ) from None
        except RecursionError:
            raise InputError("lists or tables are nested hundreds deep; a study needs three levels.") from None
        for key in ("feeder", "zones"):
            if isinstance(keys.get(key), str):
                keys[key] = _located(key, keys[key].strip(), Path(path).parent)
        if "protection" in keys:
            keys["protection"] = table = known_keys(keys["protection"], PROTECTION_KEYS, "[protection]")
            if isinstance(table.get("devices"), str):
                table["devices"] = _located("devices", table["devices"].strip(), Path(path).parent)
        if "conditions" in keys:
            table = known_keys(keys["conditions"], [key.name for key in fields(Conditions)], "[conditions]")
            if isinstance(table.get("table"), str):
                keys["conditions"] = table | {"table": _located("table", table["table"].strip(), Path(path).parent)}
        return make_study(**keys)


def _located(key: str, name: str, folder: Path) -> str | Path:
    if (key == "feeder" and name.lower() in BUILT_IN) or (key == "zones" and name.lower() == BY_PROTECTION):
        return name
    if not name or any(letter < " " for letter in name):  # TOML reads the \n of "data\new.dss" as a new line
        raise InputError(f"{key} is {name!r}, where a path was expected. Write it with forward slashes.")
    path = Path(name.replace("\\", "/"))
    with suppress(RuntimeError):  # a name that only starts with ~
        path = path.expanduser()
    return folder / path


@remembers_inputs
def stored_study(path: PathLike) -> Study:
    with open_file(database_files(path)[0], "database") as file, reading(path, "the study"):
        keys = json.loads(str(file.attrs["study"]))
        # Format 1 stored a spread of 0 where the study gave none.
        if str(file.attrs["format_version"]) == "1" and keys["conditions"]["load_spread"] == [0.0]:
            del keys["conditions"]["load_spread"]
        return make_study(stored_circuit(path), **keys)


@remembers_inputs
def make_study(feeder: Feeder | None = None, **keys: Any) -> Study:
    """Make a study in Python, from the keys of the study file.

    Args:
        feeder: "rural75" or "dg66"; the path of a pandapower `.json`, an OpenDSS `.dss` or a database; a pandapower
            net; or a `Circuit`.
        **keys: any of those below. A table is a dict, in which a number is fixed, a list is swept, and
            `{"min": ..., "max": ...}` is drawn. A key that is None counts as left out.

            - faults: the table `[faults]`. For a sweep, it must name `buses` or `lines`.
            - conditions: the table `[conditions]`. Left out, there is one condition: the network as saved.
              Its `table` may be a path, a DataFrame or a dict of lists.
            - events, waveforms, uncertainty, protection: those tables. `{}` turns one on with its defaults.
            - meters: names of sources, loads, lines or transformers, or "NAME@BUS".
            - voltages: "all", or the names of the buses whose voltages are to be stored too.
            - zones: the path of a table with the columns bus and zone, a dict from bus to zone, a count, or
              "protection".
            - seed: a whole number, 0 by default.
            - assume: "typical" fills in the data that a pandapower net lacks.
            - length_unit: that of the lines whose unit an OpenDSS script leaves out, such as "kft".

    Returns:
        The study, with its feeder read and every default filled in.

    Raises:
        InputError: if a key is unknown or out of bounds, or the feeder cannot be read.

    Example:
        make_study("rural75", conditions={"load": [0.5, 1.0]}, faults={"buses": "all", "resistance_ohm": [0, 10]})
    """
    keys = known_keys(keys, KEYS, "the study")
    conditions = read_keys(Conditions, keys.get("conditions", {}), "[conditions]")
    faults = with_mix(read_keys(Faults, keys.get("faults", {}), "[faults]"))
    events = read_keys(Events, keys["events"], "[events]") if "events" in keys else None
    waveforms = read_keys(Waveforms, keys["waveforms"], "[waveforms]") if "waveforms" in keys else None
    uncertainty = read_keys(Uncertainty, keys["uncertainty"], "[uncertainty]") if "uncertainty" in keys else None
    seed = whole_number(keys.get("seed", 0), "seed", least=0)
    circuit = open_feeder(feeder, keys.get("assume"), keys.get("length_unit"))
    refuse_idle_inverter_model(faults, circuit)
    if "protection" in keys:
        circuit = with_protection(circuit, keys["protection"])
    circuit = with_zones(circuit, keys.get("zones"), conditions.switching)
    conditions, notes = with_rows(conditions, circuit)
    circuit = replace(circuit, assumptions=circuit.assumptions + notes) if notes else circuit
    meters = name_list(keys["meters"], "meters") if "meters" in keys else default_meters(circuit)
    if waveforms is not None:
        waveforms = _with_rates(waveforms, circuit.frequency_hz)
    voltages = names_or_all(keys.get("voltages", ()), "voltages")
    protection = "protection" in keys
    return Study(circuit, seed, meters, conditions, faults, events, waveforms, uncertainty, protection, voltages)


def open_feeder(feeder: Any, assume: str | None, length_unit: str | None = None) -> Circuit:
    """Any feeder that `read_feeder` takes, or the one inside a database."""
    if isinstance(feeder, str | Path) and str(feeder).lower() not in BUILT_IN and is_stored(feeder):
        return stored_circuit(feeder)
    if not isinstance(feeder, str | Path | Mapping | Circuit):
        given = "is missing" if feeder is None else f"is {feeder!r}"
        raise InputError(f'feeder {given}. Expected "rural75", "dg66", or the path of a .json or .dss file.')
    circuit = read_feeder(feeder, assume.lower() if isinstance(assume, str) else assume, length_unit)
    note_inputs(*circuit.files)
    return circuit


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Put the file's name before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(f"{path}:") else f"{path}: {error}") from None


def _with_rates(waveforms: Waveforms, frequency_hz: float) -> Waveforms:
    fewest_hz, default_hz, most_hz = (samples * frequency_hz for samples in SAMPLES_PER_CYCLE)
    rate_hz = waveforms.rate_hz or default_hz
    if not fewest_hz <= rate_hz <= most_hz:
        raise InputError(f"[waveforms] rate_hz is {rate_hz:g}. Expected {fewest_hz:g} to {most_hz:g} on this feeder.")
    return replace(waveforms, rate_hz=rate_hz, filter_hz=waveforms.filter_hz or rate_hz / 3)
