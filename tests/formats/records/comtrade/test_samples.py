"""Files whose samples are not what the header says, or whose marks look like values. Each holds WAVES."""

from datetime import UTC, datetime

import numpy as np
import pytest

from faultsweep import InputError
from faultsweep.learn.records import read_record

COUNT = 192
WAVES = np.rint(16_000 * np.cos(2 * np.pi * (np.arange(COUNT) / 32 - np.arange(3)[:, None] / 3)))
HEADER = """station,device{revision}
3,3A,0D
1,VA,A,,{unit},{gain},0,0,-{top},{top}{ratio}
2,VB,B,,V,1,0,0,-{top},{top}{ratio}
3,VC,C,,V,1,0,0,-{top},{top}{ratio}
50
1
{rate},{count}
{date},10:00:00.000000
{date},10:00:00.000000
{storage}
1
{code}
"""
PLAIN = {"revision": ",1999", "unit": "V", "gain": 1, "top": 99_999, "ratio": ",1,1,P", "rate": 1600, "count": COUNT}
OF_1991 = {"revision": "", "ratio": ""}


def text(waves=WAVES, end=""):
    rows = (f"{n + 1},{n * 625},{a:.0f},{b:.0f},{c:.0f}{end}\r\n" for n, (a, b, c) in enumerate(waves.T))
    return "".join(rows).encode()


def binary(waves=WAVES, kind="<i2", spare=0):
    rows = np.zeros(waves.shape[1], [("n", "<u4"), ("tick", "<u4"), ("values", kind, 3), ("spare", "u1", spare)])
    rows["n"], rows["tick"], rows["values"] = np.arange(len(rows)) + 1, np.arange(len(rows)) * 625, waves.T
    return rows.tobytes()


@pytest.fixture
def read(tmp_path):
    def read(data, **changes):
        storage = "ASCII" if data.isascii() else "BINARY"
        fields = PLAIN | {"date": "03/04/2021", "storage": storage, "code": ""} | changes
        (tmp_path / "r.cfg").write_text(HEADER.format(**fields), "utf-8")
        (tmp_path / "r.dat").write_bytes(data)
        return read_record(tmp_path / "r.cfg")

    return read


@pytest.mark.parametrize("gap", [slice(50, 51), slice(8, 41), slice(0, 5), slice(180, None)])
@pytest.mark.parametrize(
    ("store", "mark", "changes"),
    [(text, 99_999, {}), (text, 999_999, OF_1991 | {"top": 999_999}), (binary, -32_768, {}), (binary, -1, OF_1991)],
)
def test_a_gap_is_missing_samples(read, gap, store, mark, changes):
    waves, expected = WAVES.copy(), WAVES.copy()
    waves[0, gap], expected[0, gap] = mark, np.nan
    np.testing.assert_array_equal(read(store(waves), **changes).values, expected)


def test_a_value_that_equals_a_mark_is_kept(read):
    clipped = np.minimum(WAVES * 7, 99_999)
    np.testing.assert_array_equal(read(text(clipped)).values, clipped)
    waves = np.where(WAVES == 0, -1, WAVES)
    waves[0, 104:] = -1  # a breaker opens at a current zero
    waves[1] = np.random.default_rng(0).integers(-3, 3, COUNT)
    np.testing.assert_array_equal(read(binary(waves), **OF_1991).values, waves)


@pytest.mark.parametrize("store", [text, binary])
def test_more_samples_than_stated_are_read(read, store):
    record = read(store(), count=60)
    np.testing.assert_array_equal(record.values, WAVES)
    np.testing.assert_allclose(record.time_s, np.arange(COUNT) / 1600)
    assert "192 samples, where its header states 60" in record.disagreement


@pytest.mark.parametrize("store", [text, binary])
def test_a_second_recording_is_not_joined_on(read, store):
    record = read(store() + store())
    assert (record.values.shape, "start again" in record.disagreement) == (WAVES.shape, True)


@pytest.mark.parametrize("padding", [b"\x1a" * 100, bytes(100), b"\xff" * 100])
def test_padding_is_no_samples(read, padding):
    record = read(binary() + padding)
    assert (record.values.shape, record.disagreement) == (WAVES.shape, "")
    assert "states 195" in read(binary() + padding, count=195).disagreement


def test_a_wrong_rate_gives_way_to_the_timestamps(read):
    record = read(text(), rate=4000)
    assert (record.time_s[1], "1,600 samples a second" in record.disagreement) == (pytest.approx(1 / 1600), True)


@pytest.mark.parametrize(
    ("data", "changes", "message"),
    [
        (binary(spare=2), {}, "16 bytes wide.*make 14"),
        (binary(kind="<i4"), {}, "20 bytes wide"),
        (binary(), {"storage": "BINARY32"}, "14 bytes wide"),
        (text(), {"storage": "BINARY"}, "not the header's 192 rows"),
        (binary()[:1400] + b"\r" + binary()[1400:], {}, "damaged.*after sample 100"),
        (text(end=",250"), {}, "6 fields, where the header states 5"),
        (text().replace(b"00,", b"00,5,"), {}, "decimal mark is a point"),
        (text(WAVES * 0 + 7).replace(b",7,7,7", b";7;7;1.234").replace(b",", b";"), {}, "could group thousands"),
        (text(WAVES * 0 + 7).replace(b",", b";").replace(b";7;7", b";7;1.234,5"), {}, "group their thousands"),
        (text(), {"gain": "0,5"}, "line 3.*decimal commas"),
        (text(), {"gain": "2,5e-03"}, "decimal commas"),
        (text(), OF_1991 | {"gain": "1,5"}, "decimal commas"),
        (text(), {"rate": "1600,0"}, "decimal mark is a point"),
        (text(), {"gain": "nan"}, "is no number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_be_misread_is_named(read, data, changes, message):
    with pytest.raises(InputError, match=message):
        read(data, **changes)


@pytest.mark.parametrize("separator", [b";", b"\t", b"; ", b",\t", b"\t,"])
def test_other_separators(read, separator):
    np.testing.assert_array_equal(read(text().replace(b",", separator)).values, WAVES)


def test_decimal_commas_between_semicolons(read):
    assert read(text().replace(b",", b";").replace(b";16000;", b";16000,5;")).values[0, 0] == 16_000.5


def test_an_empty_last_field(read):
    record = read(text(end=","), ratio=",1,1,", revision=",1999,")
    np.testing.assert_array_equal(record.values, WAVES)
    assert (record.start, record.disagreement) == (datetime(2021, 4, 3, 10), "")
    cut = read(text().rpartition(b",")[0] + b",\r\n")
    assert np.argwhere(np.isnan(cut.values)).tolist() == [[2, COUNT - 1]]


@pytest.mark.parametrize(
    ("unit", "factor"),
    [("MV", 1e6), ("mV", 1e-3), ("KV", 1e3), ("МВ", 1e6), ("мВ", 1e-3), ("µA", 1e-6), ("V pri", 1), ("kV_pk", 1e3)],
)
def test_prefixes(read, unit, factor):
    np.testing.assert_allclose(read(text(), unit=unit).values[0], WAVES[0] * factor)


@pytest.mark.parametrize(("ratio", "is_primary"), [(",1,1,P", True), (",11000,110,S", True), (",1,1,S", False)])
def test_secondary_values_with_no_ratio_are_noted(read, ratio, is_primary):
    assert ("voltages in primary units" in " ".join(read(text(), ratio=ratio).notes)) != is_primary


@pytest.mark.parametrize(
    ("changes", "year"),
    [
        (OF_1991 | {"date": "04/03/95"}, 1995),
        (OF_1991 | {"date": "04/03/11"}, 2011),
        ({"date": "03/04/99"}, 1999),
        ({"date": "2021-04-03"}, 2021),
    ],
)
def test_dates(read, changes, year):
    assert read(text(), **changes).start == datetime(year, 4, 3, 10)


@pytest.mark.parametrize(("code", "hour", "minute"), [("0,+1", 10, 0), ("+1,+1", 9, 0), ("-5h30,x", 15, 30)])
def test_the_time_code(read, code, hour, minute):
    record = read(text(), revision=",2013", code=code)
    assert record.start == datetime(2021, 4, 3, hour, minute, tzinfo=UTC)
    assert record.seconds_after(read(text(), revision=",2013", code="NA,NA")) == 0
