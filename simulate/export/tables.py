"""A database as a table, one row a case, written a batch at a time."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ...formats.files import PathLike
from ...formats.outputs import new_file
from ...formats.tables.writing import require_csv_name, safe_cell
from ...package.arguments import callback, flag, instance, one_of
from ...package.arrays import Complex
from ...package.errors import InputError
from ..database.file.schema import CODED
from ..database.view import Database, opened
from .recorder import Recorder

Progress = Callable[[int, int], None]  # takes (done, total)
CELLS_PER_BATCH = 6_000_000
PHASORS = ("v_pre", "i_pre", "v_fault", "i_fault")
BUS_PHASORS = ("v_bus_pre", "v_bus")
# These repeat too little for a dictionary to be worth its time.
UNIQUE = ("case", "position", "distance_km", "v_fault", "i_fault", "v_bus ", "i_short")


def export_table(
    database: Database | PathLike,
    path: PathLike,
    form: str,
    recorder: Recorder | None = None,
    *,
    polar: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write a table with a row for each case: its labels, its conditions and its phasors.

    Args:
        database: A `Database`, a selection of one, or its path.
        path: The file to write.
        form: "csv" or "parquet". In CSV, a name that a spreadsheet would run as a formula gets an apostrophe.
        recorder: With a CT or VT ratio, those phasors are written in secondary amperes or volts. Its saturation and
            noise act on waveforms, and are refused here.
        polar: Write each phasor as its RMS value and its angle in degrees, and not as real and imaginary parts.
        force: Replace a file that is already there, unless it is the database or a part of it.
        progress: Called after each batch with the cases written and the cases in all.

    Example:
        >>> export_table("faults.h5", "faults.csv", "csv", Recorder(ct_ratio=(600, 5)), polar=True)  # doctest: +SKIP
    """
    form, polar, progress = one_of(form, ("csv", "parquet"), "form"), flag(polar, "polar"), callback(progress)
    recorder = Recorder() if recorder is None else instance(recorder, Recorder, "recorder")
    if form == "csv":
        require_csv_name(path)
    with opened(database) as cases, new_file(path, force, cases.inputs) as draft:
        batches = _batches(cases, recorder, polar, safe_cell if form == "csv" else str, progress)
        first = next(batches)
        if form == "csv":
            writer = pyarrow.csv.CSVWriter(str(draft), first.schema)
        else:
            schema = first.schema.with_metadata({"faultsweep study": json.dumps(cases.study_keys)})
            repeated: Any = [name for name in schema.names if not name.startswith(UNIQUE)]
            writer = pyarrow.parquet.ParquetWriter(draft, schema, use_dictionary=repeated)
        with writer:
            for batch in chain([first], batches):
                writer.write(batch)


def case_numbers(cases: Database) -> np.ndarray:
    """Each case's row in the whole database."""
    rows = cases.rows
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows.astype(np.int64)


def label_columns(cases: Database, spell: Callable[[str], str]) -> dict[str, Any]:
    """What each case is, and its conditions. What a case lacks is null."""
    columns: dict[str, Any] = {"case": pa.array(case_numbers(cases))}
    for label, name in CODED.items():
        if name in cases.names:
            codes = cases[name].astype(np.int32)
            names = pa.array([spell(text) for text in cases.categories(label)], pa.string())
            columns[label] = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), names)
    for name in cases.names:
        if name not in CODED.values() and cases.reader.axes(name) in (("case",), ("condition",)):
            columns[name] = pa.array(cases[name], from_pandas=True)
    if "generator_share" in cases.names:
        for generator, shares in zip(cases.categories("generator"), cases["generator_share"].T, strict=True):
            columns[f"generator_share {generator}"] = pa.array(shares)
    return columns


def _batches(
    database: Database, recorder: Recorder, polar: bool, spell: Callable[[str], str], progress: Progress
) -> Iterator[Any]:
    if recorder.saturates_at_a or recorder.noise:
        raise InputError("Saturation and noise act on waveforms, and a table holds phasors. Use --to comtrade.")
    buses = database.reader.labels.get("voltage_bus", ())
    size, done = max(CELLS_PER_BATCH // (30 + 24 * len(database.meters) + 12 * len(buses)), 1), 0
    for cases in database.batches(size) if len(database) else [database]:
        columns = label_columns(cases, spell)
        for name in PHASORS + BUS_PHASORS * bool(buses):
            phasors: Any = cases[name] / np.float32(recorder.turns[name.startswith("i")])
            for number, place in enumerate(buses if name in BUS_PHASORS else cases.meters):
                columns |= _phasor_columns(f"{name} {place}", phasors[:, number], polar)
        yield pa.record_batch(columns | _phasor_columns("i_short", cases["i_short"], polar))
        done += len(cases)
        progress(done, len(database))


def _phasor_columns(name: str, phasors: Complex, polar: bool) -> dict[str, Any]:
    parts = (
        {"rms": np.abs(phasors), "deg": np.angle(phasors, deg=True)}
        if polar
        else {"re": phasors.real, "im": phasors.imag}
    )
    return {
        f"{name} {phase} {part}": pa.array(np.ascontiguousarray(values[:, number]))
        for number, phase in enumerate("abc")
        for part, values in parts.items()
    }
