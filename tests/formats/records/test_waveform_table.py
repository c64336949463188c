import numpy as np
import openpyxl
import pytest
from formats.records.examples import ONSET_S, waves

from faultsweep import InputError
from faultsweep.learn.records import diagnose, read_record

TIME_S = np.arange(480) / 1920
NAMES = "Va,Vb,Vc,Ia,Ib,Ic"
CHANNELS = "CH1,CH2,CH3,CH4,CH5,CH6"


def table(header, times=TIME_S, scale=1, time="{:.9f}", end="", time_s=TIME_S):
    rows = zip(times, waves(time_s).T / scale, strict=True)
    lines = [",".join([time.format(at), *(f"{value:.7e}" for value in row)]) + end for at, row in rows]
    return "\n".join([header, *lines]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "waves.csv").write_text(text, encoding)
        return read_record(tmp_path / "waves.csv")

    return read


EXPORTS = {
    "ATP": table(
        " Time , Voltage, Voltage, Voltage, Current, Current, Current\n"
        " Second , BUS A, BUS B, BUS C, BUS A, BUS B, BUS C\n , , , , 25 A, 25 B, 25 C"
    ),
    "ATPDraw": table("t,v:X1A,v:X1B,v:X1C,c:X1A-X2A,c:X1B-X2B,c:X1C-X2C"),
    "PSCAD": table("Domain,Es:1 [kV],Es:2 [kV],Es:3 [kV],Is:1 [kA],Is:2 [kA],Is:3 [kA]", scale=1000, end=","),
    "Simulink": table("time,Vabc(1),Vabc(2),Vabc(3),Iabc(1),Iabc(2),Iabc(3)"),
    "timetable": table("Time,Vabc_1,Vabc_2,Vabc_3,Iabc_1,Iabc_2,Iabc_3", time="{:.9f} sec"),
    "no header": table(""),
    "spaces": table("").replace(",", "  "),
    "Tektronix": table(
        f"Model,MSO58\nVertical Units,kV,kV,kV,kA,kA,kA\nProbe,1,1,1,1,1,1\n\nTIME,{CHANNELS}", TIME_S - 0.1, 1000
    ),
    "Keysight": table("x-axis,1,2,3,4,5,6\nsecond,Volt,Volt,Volt,Volt,Volt,Volt", time="{:+.7E}"),
    "Rigol": table(
        f"X,{CHANNELS},Start,Increment,\nSequence{',Volt' * 6},-1e-1,5.2083333e-4", range(480), time="{}", end=","
    ),
    "Yokogawa": table(f"TraceName,{CHANNELS}\nVUnit,V,V,V,A,A,A\nHResolution{',5.2083333e-4' * 6}", time=""),
    "PicoScope": table(f"Time,{NAMES}\n(ms),(V),(V),(V),(A),(A),(A)\n", TIME_S * 1e3)
    .replace(",", ";")
    .replace(".", ","),
    "phases in brackets": table(
        "Time (us),Voltage (A),Voltage (B),Voltage (C),Current (A),Current (B),Current (C)", TIME_S * 1e6
    ),
    "units as suffixes": table("time_ms,Va_kV,Vb_kV,Vc_kV,Ia_kA,Ib_kA,Ic_kA", TIME_S * 1e3, 1000),
    "no units under the names": table(f"t,{NAMES}\ns,-,-,-,-,-,-"),
    "milliseconds unsaid": table(f"t,{NAMES}", TIME_S * 1e3),
    "times rounded": table(f"t,{NAMES}", time="{:.3f}"),
    "an index first": table(f",t,{NAMES}", list(enumerate(TIME_S)), time="{0[0]},{0[1]:.9f}"),
    "a title and a footer": table(f"Run 4, bay 2\n\nt,{NAMES}") + "\nEnd of data\n",
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports(read, export):
    record = read(EXPORTS[export])
    np.testing.assert_allclose(record.time_s, TIME_S, atol=5e-5)
    np.testing.assert_allclose(record.values, waves(TIME_S), atol=0.01)
    found = diagnose(record)
    assert (found.fault_type, found.inception_s) == ("AG", pytest.approx(ONSET_S, abs=2e-3))
    assert found.voltage_channels + found.current_channels == tuple(channel.name for channel in record.channels)


def test_a_variable_step_with_an_instant_twice(read):
    time_s = np.sort(np.r_[0, np.random.default_rng(0).uniform(0, 0.25, 2000), ONSET_S, ONSET_S])
    record = read(table(f"t,{NAMES}", time_s, time_s=time_s), "utf-16")
    np.testing.assert_allclose(record.time_s, np.unique(time_s.round(9)))
    assert diagnose(record).fault_type == "AG"


def test_a_lost_row_moves_no_other(read):
    time_s = np.delete(np.arange(500) / 2000, 250)
    np.testing.assert_allclose(read(table(f"t,{NAMES}", time_s, time_s=time_s)).time_s, time_s)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for name, sign in (("Run 1", 1), ("Run 2", -1)):
        sheet = book.create_sheet(name)
        for row in [["Time (s)", *NAMES.split(",")], *np.vstack([TIME_S, sign * waves(TIME_S)]).T.tolist()]:
            sheet.append(row)
    book.save(tmp_path / "runs.xlsx")
    with pytest.raises(InputError, match=r'"Run 1", "Run 2".*--sheet'):
        read_record(tmp_path / "runs.xlsx")
    np.testing.assert_allclose(read_record(tmp_path / "runs.xlsx", sheet="run 2").values, -waves(TIME_S))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit,area\nT1,rural\n", "no rows of samples"),
        (table(f"Sample,{NAMES}", range(480), time="{}"), "column of times"),
        (table(f"t,{NAMES}", TIME_S % 0.1), "only rise"),
        (table(f"t,{NAMES}", TIME_S * 60), "Give its unit"),
        (table(f"t,{NAMES}").replace(".", ","), "write decimals with a point"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_export_of_atp(data):
    record = read_record(data / "relays" / "atp_high_impedance.csv")
    assert [channel.quantity for channel in record.channels] == ["voltage"] * 3 + ["current"] * 4
    assert (record.values.shape, record.time_s[-1], record.values[4, 0]) == ((7, 12_001), 0.6, 316.5245)


def test_signals_in_rows(read):
    with pytest.raises(InputError, match="transpose"):
        read("\n".join([",".join(map(str, range(2000)))] * 7))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(f"Timestamp,{NAMES}", time="2026-03-04 10:00:0{:.6f}"), '"Timestamp" holds dates or times of day'),
        (table(f"Time (cycles),{NAMES}", TIME_S * 60), "counts cycles"),
    ],
    ids=["clock", "cycles"],
)
def test_times_that_are_not_seconds_are_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_voltages_in_per_unit_beside_currents_in_ka_are_noted(read):
    names = [*(f"m:u:{phase} in p.u." for phase in "ABC"), *(f"m:I:{phase} in kA" for phase in "ABC")]
    assert "primary units" in read(table(",".join(["t", *names]))).notes[0]
