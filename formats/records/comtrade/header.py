"""The .cfg of a COMTRADE record (IEEE C37.111: 1991, 1999 and 2013).

The `comtrade` package parses it, once the liberties that recorders take with the standard are undone.
"""

import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import comtrade

from ....package.errors import InputError
from ...files import decode
from ...units import parse_unit, split_unit
from ..channel_names import quantity_by_name
from ..record import QUANTITIES, Channel, Quantity, full_year
from .conventions import stated_filter_hz

MAX_CHANNELS = 10_000
# What a channel's empty field means: number, name, phase, circuit, unit, a, b, skew, min, max, ratio, P/S.
BLANK_CHANNEL = ("0", "", "", "", "", "", "0", "0", "0", "0", "1", "1", "P")
GAIN = 5  # the field of a, the first of a channel's numbers
NUMBER_OR_BLANK = re.compile(r"[+-]?[\d.]*(?:[eE][+-]?\d+)?")
STAMP = re.compile(r"(\d{1,4})[/.-](\d\d?)[/.-](\d{1,4})\s*,\s*(\d\d?):(\d\d?):(\d\d?)(?:[.,:](\d*))?")
TIME_CODE = re.compile(r"([+-]?)([01]?\d|2[0-3])(?:h([0-5]\d)?)?\s*(?:,|$)", re.IGNORECASE)  # "-5h30": from UTC
# Recorders write their own country's code page and do not name it, but their units and words for channels show it.
RUSSIAN = re.compile(r",\s*[км]?[вабс]\s*[,/]|напр|ток|фаз|линия|шин|\b[iu][авс]\b|\b(вл|пс)\b|\dкв\b", re.IGNORECASE)
CODE_PAGES = {"gb18030": re.compile("电压|电流|母线|线路|开关|[ABC]相|[伏安],"), "cp1251": RUSSIAN, "cp866": RUSSIAN}


@dataclass(frozen=True)
class Header:
    channels: tuple[Channel, ...]
    gains: tuple[float, ...]  # value = gain * stored + offset, in primary volts or amperes
    offsets: tuple[float, ...]
    largest: tuple[float, ...]  # the largest value that each channel may store
    status_count: int
    rates: tuple[tuple[float, int], ...]  # (samples a second or 0, the number of its last sample)
    tick_s: float  # of the timestamps
    storage: str
    frequency_hz: float
    start: datetime | None
    filter_hz: float | None
    is_1991: bool
    not_primary: tuple[Quantity, ...]  # of voltages and currents, those that no channel gives in primary units


def read_header(data: bytes, path: str, encoding: str | None = None) -> Header:
    text = decode(data, path, encoding or _code_page(data), errors="replace")
    lines = [line.strip(" \t\x1a\0") for line in re.split(r"\r{0,2}\n|\r", text)]
    numbers = [number for number, line in enumerate(lines, 1) if line]
    lines = [line for line in lines if line]
    counts = re.match(r"\d+\s*,\s*(\d{1,12})\s*A\s*,\s*(\d{1,12})\s*D", "".join(lines[1:2]), re.IGNORECASE)
    if not counts:
        raise InputError(
            f'{path}: this is not a COMTRADE header: its second line should count the channels, as in "8,6A,2D". '
            "Name a record's .cfg or .cff file, an SEL .cev, or waveforms in a .csv or .xlsx."
        )
    analogue, status = int(counts[1]), int(counts[2])
    if analogue + status > MAX_CHANNELS:
        raise InputError(f"{path}: {analogue + status:,} channels are past the limit of {MAX_CHANNELS:,}.")
    if not analogue:
        raise InputError(f"{path}: the record has no analogue channels. Export it again with its waveforms.")
    if len(lines) < analogue + status + 7:
        raise InputError(f"{path}: the header ends early, at line {numbers[-1]}. Copy the record again.")

    # 1991 has no year on the first line, where a recorder's number may pass for one, and no P or S for a channel.
    title = lines[0].rstrip(", ")
    has_year = bool(re.search(r",\s*(199[2-9]|20\d\d)$", title))
    is_1991 = not (has_year and (title.count(",") > 1 or lines[2].rstrip(", ")[-1:].upper() in ("P", "S")))
    tail = 2 + analogue + status
    if "," in lines[tail + 1].rstrip(", "):  # the frequency was left blank
        lines.insert(tail, "0")
        numbers.insert(tail, numbers[tail] - 1)
    if STAMP.match(lines[tail + 2]):  # no rates, and no line to say so
        lines.insert(tail + 2, "0,0")
        numbers.insert(tail + 2, numbers[tail + 2])
    standard = [
        ",,1999",  # whatever the revision, so that a time multiplier is read
        f"{analogue},{analogue}A,0D",  # the status channels are not used
        *(_standard_channel(lines[at], is_1991, f"{path}: line {numbers[at]}") for at in range(2, 2 + analogue)),
        *("" if ":" in line else line.rstrip(", ") for line in lines[tail:]),  # dates can be impossible
    ]
    stream, cfg = io.StringIO("\n".join(standard) + "\n"), comtrade.Cfg(ignore_warnings=True)
    try:
        cfg.read(stream)
    except (ValueError, TypeError):
        read = stream.getvalue().count("\n", 0, stream.tell())
        at = min(read + status * (read > 2 + analogue), len(lines)) - 1
        raise InputError(
            f'{path}: line {numbers[at]}, "{lines[at][:80]}", is not what C37.111 puts there in a record of '
            f"{analogue} analogue and {status} status channels. Correct it (the decimal mark is a point), or export "
            "the record again."
        ) from None

    channels, gains, offsets = [], [], []
    has_primary: dict[Quantity, bool] = {}
    for number, channel in zip(numbers[2:], cfg.analog_channels, strict=False):
        secondary = channel.pors.upper() == "S" and channel.primary > 0 and channel.secondary > 0
        quantity, prefix = _unit(channel.uu or split_unit(channel.name)[1], secondary)
        scale = prefix * (channel.primary / channel.secondary if secondary else 1.0)
        gains.append(channel.a * scale)
        offsets.append(channel.b * scale)
        if not math.isfinite(gains[-1] + offsets[-1] + channel.skew):
            raise InputError(f'{path}: line {number}: the gain, offset or skew of "{channel.name}" is no number.')
        channels.append(Channel(channel.name, quantity, channel.ph, channel.ccbm, channel.skew * 1e-6))
        if named := quantity_by_name(channel.name) if quantity == "unknown" else quantity:
            lacks_ratio = channel.pors.upper() == "S" and not (secondary and channel.primary > channel.secondary)
            has_primary[named] = has_primary.get(named, False) or not (lacks_ratio or quantity == "unknown")
    stamp = next(filter(None, map(STAMP.match, lines[tail:])), None)
    # After the frequency, the count of rates and the rates: two stamps, the file type, the multiplier, the time code.
    time_code = "".join(lines[tail + 2 + len(cfg.sample_rates) :][4:5])
    return Header(
        channels=tuple(channels),
        gains=tuple(gains),
        offsets=tuple(offsets),
        largest=tuple(channel.cmax for channel in cfg.analog_channels),
        status_count=status,
        rates=tuple((rate, min(max(last, 0), 2**40)) for rate, last in cfg.sample_rates),
        tick_s=(cfg.timemult or 1.0) * (1e-9 if stamp and len(stamp[7] or "") > 6 else 1e-6),
        storage=cfg.ft.upper(),
        frequency_hz=cfg.frequency,
        start=_start(stamp, is_1991, None if is_1991 else _time_zone(time_code)) if stamp else None,
        filter_hz=stated_filter_hz(title),
        is_1991=is_1991,
        not_primary=tuple(quantity for quantity in QUANTITIES.values() if not has_primary.get(quantity, True)),
    )


def _code_page(data: bytes) -> str:
    pages = () if data.isascii() else CODE_PAGES.items()
    return next((page for page, words in pages if words.search(data.decode(page, "replace"))), "cp1252")


def _standard_channel(line: str, is_1991: bool, where: str) -> str:
    """Thirteen fields, none of the numbers empty. Commas in the name, or in a number, make more of them."""
    fields = [field.strip() for field in line.rstrip(", ").split(",")]
    has_side = len(fields) > GAIN and fields[-1].isalpha()
    first = end = len(fields) - has_side
    while first > GAIN and NUMBER_OR_BLANK.fullmatch(fields[first - 1]):
        first -= 1
    count = 5 if is_1991 and not has_side else 7  # a, b, skew, min and max; since 1999, the ratio's two too
    while end - first > count and not fields[first]:  # an empty unit
        first += 1
    split_gain = end - first != count and re.match(r"-?0,\d*[1-9]\d*[,eE]", ",".join(fields[first:]))
    if end - first > count or split_gain:
        raise InputError(
            f'{where}, "{line[:80]}", has numbers with decimal commas, or too many fields. Write the gain and the '
            "offset with a point, or export the record again with English number formats."
        )
    if end - first in (5, count) and first > GAIN:  # commas in the name
        fields[1 : first - 3] = [" ".join(fields[1 : first - 3])]
    fields += [""] * (len(BLANK_CHANNEL) - len(fields))
    return ",".join(field or blank for field, blank in zip(fields, BLANK_CHANNEL, strict=False))


def _unit(text: str, secondary: bool) -> tuple[Quantity, float]:
    """The quantity, and the factor to volts or amperes. "V/kV" gives the units of the secondary and the primary."""
    units = [
        parse_unit(re.sub(r"(?i)(?<=\w)[ _.]*(pri\w*|sec\w*|peak|pk)$", "", part)) for part in text[:64].split("/")
    ]
    unit = units[-1] if secondary else units[0]
    if unit is None or not all(units) or unit == parse_unit("pu"):
        return "unknown", 1.0
    return (QUANTITIES[unit.base], unit.factor) if unit.base in QUANTITIES else ("other", 1.0)


def _time_zone(time_code: str) -> timezone | None:
    """The 2013 revision states how far its stamps are from UTC, or "NA"."""
    if found := TIME_CODE.match(time_code):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    return None


def _start(stamp: re.Match[str], month_first: bool, zone: timezone | None) -> datetime | None:
    """In the revision's order of day and month, or in the other if only that makes a date."""
    first, second, year, hour, minute, seconds = map(int, stamp.groups()[:6])
    if len(stamp[1]) == 4:
        year, first, second, month_first = first, second, year, True
    microsecond = int((stamp[7] or "").ljust(6, "0")[:6])
    for day, month in [(first, second), (second, first)][:: -1 if month_first else 1]:
        with suppress(ValueError):
            return datetime(full_year(year), month, day, hour, minute, seconds, microsecond, zone)
    return None
