"""A COMTRADE record from disk: a .cfg with its .dat, or one .cff."""

import codecs
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....package.arrays import Real
from ....package.errors import InputError, first_few
from ...files import PathLike, decode, read_bytes
from ..frequency import is_mains, strongest_hz
from ..record import LIMIT_MB, Record
from .conventions import BINARY_TYPES
from .header import Header, read_header
from .samples import ascii_samples, binary_samples

RATE_TOLERANCE = 0.05  # between the record's length by its stated rate and by its timestamps
HEADER_LIMIT_MB = 5
SECTION = re.compile(rb"--- *file type: *(CFG|INF|HDR|DAT)[^\r\n]{0,80}?---[ \t]*(?:\r?\n|\r)", re.IGNORECASE)


def read_comtrade(path: PathLike, encoding: str | None = None) -> Record:
    """Read a .cfg or .cff. Values come back in primary volts and amperes, where the file gives the ratios."""
    file = Path(path)
    if file.suffix.lower() == ".cff":
        text, data = _sections(read_bytes(file, LIMIT_MB), file)
        header, data_file = read_header(text, str(file), encoding), file
    else:
        file = _beside(file, ".cfg") if file.suffix.lower() == ".dat" else file
        header = read_header(read_bytes(file, HEADER_LIMIT_MB), str(file), encoding)
        data_file = _beside(file, ".dat")
        data = read_bytes(data_file, LIMIT_MB)

    if header.storage not in ("ASCII", *BINARY_TYPES):
        raise InputError(
            f'{file}: the data file type is "{header.storage}". Expected one of {first_few(["ASCII", *BINARY_TYPES])}.'
        )
    samples = (ascii_samples if header.storage == "ASCII" else binary_samples)(data, header, data_file)
    values = samples.values
    whole = ~(np.fmod(values[:, :: values.shape[1] // 100 + 1], 1) ** 2 > 0).any(axis=1)
    steps = (np.abs(header.gains) * whole).tolist()
    channels = tuple(replace(channel, step=step) for channel, step in zip(header.channels, steps, strict=True))
    values *= np.array(header.gains)[:, None]
    values += np.array(header.offsets)[:, None]
    time_s, wrong_rate = _times(samples.ticks, values, header, data_file)
    disagreement = samples.disagreement or wrong_rate
    notes = [f"The record disagrees with its header: {disagreement}."] if disagreement else []
    if header.not_primary:
        notes.append(
            f"The header does not give its {' or '.join(f'{each}s' for each in header.not_primary)} in primary "
            "units, or with a ratio to them: they were taken as they stand, in volts and amperes."
        )
    return Record(
        str(path),
        channels,
        time_s,
        values,
        header.frequency_hz,
        header.start,
        header.filter_hz,
        notes=tuple(notes),
        disagreement=disagreement,
    )


def _beside(file: Path, suffix: str) -> Path:
    """The record's other file, in whatever letter case it was saved."""
    for other in (file.with_suffix(suffix), file.with_suffix(suffix.upper())):
        if other.is_file():
            return other
    wanted = file.with_suffix(suffix).name
    for other in file.parent.glob("*"):
        if other.name.casefold() == wanted.casefold():
            return other
    raise InputError(f'{file}: there is no "{wanted}" beside it. A record is both files: copy that one here too.')


def _sections(whole: bytes, file: Path) -> tuple[bytes, bytes]:
    """The header and the samples of a .cff."""
    if whole.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # saved again by an editor
        whole = decode(whole, file).encode()
    marks = []
    for mark in SECTION.finditer(whole):
        marks.append(mark)
        if mark[1].upper() == b"DAT" and marks[0][1].upper() == b"CFG":
            return whole[marks[0].end() : marks[1].start()], whole[mark.end() :]
    raise InputError(f'{file}: expected the lines "--- file type: CFG ---" and "--- file type: DAT ..." of a .cff.')


def _times(ticks: Real, values: Real, header: Header, file: Path) -> tuple[Real, str]:
    """Seconds from the first sample: by the stated rates, which the standard prefers, or else by the timestamps.

    Where the two differ and only the timestamps give waves of 50 or 60 Hz, the rate is wrong, and the text says so.
    """
    by_rate, by_stamps = _times_by_rate(len(ticks), header), _times_by_stamps(ticks, header)
    if by_rate is None:
        if by_stamps is None:
            raise InputError(
                f"{file}: the header states no sampling rate, and the timestamps do not rise. "
                "Put the rate in the header."
            )
        return by_stamps, ""
    if by_stamps is not None and len(header.rates) == 1 and abs(by_stamps[-1] / by_rate[-1] - 1) > RATE_TOLERANCE:
        frequency_hz = strongest_hz(by_rate, values)
        if not is_mains(frequency_hz) and is_mains(frequency_hz * by_rate[-1] / by_stamps[-1]):
            rate_hz = (len(ticks) - 1) / by_stamps[-1]
            return by_stamps, f"its timestamps give {rate_hz:,.0f} samples a second, and not {header.rates[0][0]:,g}"
    return by_rate, ""


def _times_by_rate(count: int, header: Header) -> Real | None:
    rates_hz, ends = np.array(header.rates, float).reshape(-1, 2).T
    if not (len(ends) and (rates_hz > 1e-6).all() and (rates_hz < 1e12).all()):
        return None
    ends = np.cumsum(ends) if ends.sum() == count else ends
    segment = np.searchsorted(np.maximum.accumulate(ends), np.arange(2, count + 1))
    return np.append(0.0, np.cumsum(1 / rates_hz[np.minimum(segment, len(ends) - 1)]))


def _times_by_stamps(ticks: Real, header: Header) -> Real | None:
    steps = np.diff(ticks)
    steps[steps < -(2**31)] += 2**32  # a binary timestamp wraps round
    time_s = np.append(0.0, np.cumsum(steps)) * header.tick_s
    return time_s if (steps >= 0).all() and 0 < time_s[-1] < np.inf else None
