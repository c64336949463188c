import re
import shutil

import numpy as np
import pytest

from faultsweep.feeders import InputError, read_feeder
from faultsweep.simulate import load_study
from faultsweep.simulate.study.starter import starter_study

CODES = "New Linecode.code units=mi\nNew Linecode.bare r1=0.05 x1=0.1\n"
MORE = "New Line.more bus1=end bus2=far "


@pytest.mark.parametrize(
    ("line", "length_km"),
    [
        ("linecode=code length=500 units=ft", 0.1524),
        ("linecode=code length=2", 3.218688),
        ("linecode=bare length=2 units=Miles", 3.218688),
        ("length=500 units=ft r1=0.001 x1=0.001", 0.1524),
        ("length=500 units=metre\n~ rmatrix=[.001 | 0 .001 | 0 0 .001]", 0.5),
        ("length=500\nvar @unit=m\n~ units=@unit r1=0.001\nvar @unit=mi", 0.5),
        ("length=2 units=km\nBatchEdit line.^mo length=500 units=m r1=0.001", 0.5),
        ("length=500\nEdit load.end\nOpen line.more 1\nClose line.more 1\n~ un=m r1=0.001", 0.5),
        ("units=mi switch=yes", 0.001),
        ("switch=yes length=1", 0.001),
        ("r1=1e-3 r0=1e-3 x1=0 x0=0", 0.001),  # a jumper, as the IEEE 37-node feeder has
    ],
)
def test_lengths_are_in_km(read, line, length_km):
    circuit = read(CODES + MORE + line)
    assert [line.length_km for line in circuit.lines] == pytest.approx([2, length_km])
    assert not circuit.assumptions


@pytest.mark.parametrize("unit", ["feet", "meters", "yd", "kilometer"])
@pytest.mark.parametrize("line", ["linecode=code length=820 units={}", "length=820 units={} r1=0.3", "\n~ u='{}'"])
def test_an_unknown_unit_is_refused(read, line, unit):
    with pytest.raises(InputError, match=f'line.more: "{unit}" is no unit of length that OpenDSS knows. Write one of'):
        read(CODES + MORE + line.format(unit))


def test_a_unit_that_is_left_out_can_be_stated(read, tmp_path):
    bare = read(CODES + MORE + "linecode=bare length=1.85\nNew Line.jumper bus1=far bus2=x r1=1e-3 r0=1e-3 x1=0 x0=0")
    assert '"line.more" has no unit, and is taken as km' in bare.assumptions[0]
    stated = read_feeder(tmp_path / "master.dss", length_unit="KFT")
    assert [line.length_km for line in stated.lines] == pytest.approx([2, 1.85 * 0.3048, 0.001])
    assert not stated.assumptions
    np.testing.assert_array_equal(stated.lines[1].r_ohm, bare.lines[1].r_ohm)
    with pytest.raises(InputError, match='length_unit = "feet" is not known'):
        read_feeder(tmp_path / "master.dss", length_unit="feet")


def test_lengths_that_cannot_be_km_are_refused_until_a_study_states_their_unit(read, tmp_path):
    with pytest.raises(InputError, match=r"line\.more has length=820 with no unit.*length_unit"):
        read(MORE + "length=820 r1=1e-4 x1=1e-4 r0=2e-4 x0=3e-4")
    starter_study(tmp_path / "master.dss", tmp_path / "study.toml", length_unit="ft")
    assert load_study(tmp_path / "study.toml").circuit.lines[1].length_km == pytest.approx(0.249936)


@pytest.mark.parametrize(
    ("constants", "unit_km"),
    [
        ("r1=0.19 x1=0.39 c1=11", 1),  # one overhead line in km, in kft and in miles
        ("r1=0.058 x1=0.119 c1=3.35", 0.3048),
        ("r1=0.306 x1=0.628 c1=17.7", 1.609344),
        ("r1=0.306 x1=0.628", 1.609344),
        ("r1=0.16 x1=0.14 c1=270", 1),  # one cable
        ("r1=0.049 x1=0.043 c1=82", 0.3048),
        ("r1=0.058 x1=0.119\nEdit Line.main units=kft", 0.3048),
        ("r1=0.058 x1=0.119", 1),  # it may be a cable
        ("r1=0.058 x1=0.119 r0=0.112 x0=0.57", 0.3048),  # its earth current returns in the earth
        ("r1=0.058 x1=0.119 r0=0.147 x0=0.369 c1=0 c0=0", 0.3048),  # and in a neutral
        ("r1=0.058 x1=0.119 r0=0.45 x0=0.14", 1),  # in a cable's screens
        ("r1=0.058 x1=0.119 r0=0.236 x0=2", 1),  # in the earth around a cable
        ("r1=0.058 x1=0.119 r0=0.174 x0=0.357", 1),  # Z0 = 3·Z1 is only a rule of thumb
    ],
)
def test_a_unit_that_is_left_out_shows_in_the_constants(read, constants, unit_km):
    circuit = read(MORE + "length=3 " + constants)
    assert circuit.lines[1].length_km == pytest.approx(3 * unit_km)
    assert '"line.more" has no unit' in circuit.assumptions[0]


def test_lines_in_two_unstated_units_are_refused(read):
    with pytest.raises(InputError, match="no one unit fits"):
        read(MORE + "length=3 r1=0.058 x1=0.119 c1=3.35\nNew Line.x bus1=far bus2=x length=3 r1=0.3 x1=0.63 c1=17.7")


@pytest.mark.parametrize("deleted", [r"units\s*=\s*kft", r"units\s*=\s*kft|cmatrix\s*=.*"])
@pytest.mark.parametrize("script", ["34Bus/ieee34Mod1.dss", "123Bus/IEEE123Master.dss"])
def test_ieee_feeders_keep_their_lengths_when_their_units_are_deleted(data, tmp_path, script, deleted):
    folder = script.split("/")[0]
    shutil.copytree(data / "opendss" / folder, tmp_path / folder, copy_function=shutil.copyfile)
    shutil.copyfile(data / "opendss" / "IEEELineCodes.DSS", tmp_path / "IEEELineCodes.DSS")
    for path in tmp_path.rglob("*.[dD][sS][sS]"):
        path.write_text(re.sub(f"(?i){deleted}", "", path.read_text("latin-1")), "latin-1")
    stated, bare = (read_feeder(root / script) for root in (data / "opendss", tmp_path))
    assert any("is taken as kft" in each for each in bare.assumptions)
    assert [line.length_km for line in bare.lines] == pytest.approx([line.length_km for line in stated.lines])
