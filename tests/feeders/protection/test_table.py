import pandas as pd
import pytest

from faultsweep import InputError
from faultsweep.feeders import read_feeder
from faultsweep.feeders.packing import pack_circuit, unpack_circuit
from faultsweep.feeders.protection.table import read_devices
from faultsweep.simulate import make_study

RURAL = read_feeder("rural75")
CLEAN = """name,kind,element,measures,curve,pickup_a,time_dial,delay_s,last_shot,reclose_s
R1,recloser,1-2,phase,iec_very_inverse,200.5,0.15,,,0.5 2
R1,recloser,1-2,ground,definite,50,,0.25,1,
F7,fuse,15-46@46,,2:300 3:10.5 6:1.4,25,,,,
"""
TYPED = """Settings of 2024
Name;Kind;Element;Measures;Curve;Pickup (A);Time dial;Delay (s);Last shot;Reclose (s);Notes

R1;Recloser;1-2;Phase;IEC VI;200,5;0,15;;;0,5 2;checked
r1;;;Earth;Definite time;50;;0,25;1;;
F7;FUSE;15-46@46;;6:1,4 3:10,5 2:300;25;;;;;
"""
ROW = {"name": "R1", "element": "1-2", "curve": "iec_very_inverse", "pickup_a": 200}


def read(folder, text):
    (folder / "devices.csv").write_text(text, encoding="utf-8")
    return read_devices(folder / "devices.csv", RURAL)


def test_rows_of_one_name_are_one_device(tmp_path):
    recloser, fuse = read(tmp_path, CLEAN)
    assert (recloser.kind, recloser.reclose_s, [len(shot) for shot in recloser.shots]) == (
        "recloser",
        (0.5, 2),
        [2, 1, 1],
    )
    assert (recloser.pickup_a("phase"), recloser.pickup_a("ground"), fuse.pickup_a("phase")) == (200.5, 50, 50)
    assert (fuse.monitored.part, fuse.monitored.terminal, fuse.switched) == ("15-46", 1, fuse.monitored)


def test_a_table_as_people_type_it_and_a_dataframe_give_the_same(tmp_path):
    clean = read(tmp_path, CLEAN)
    assert read_devices(pd.read_csv(tmp_path / "devices.csv"), RURAL) == clean
    assert read(tmp_path, TYPED) == clean


def test_a_fuse_link_is_a_fuse_unless_its_kind_says_otherwise():
    rows = [ROW | {"curve": "K link"}, ROW | {"name": "R2", "curve": "klink", "kind": "Circuit breaker"}]
    assert [device.kind for device in read_devices(rows, RURAL)] == ["fuse", "relay"]


def test_one_dead_time_may_have_a_decimal_comma_where_other_numbers_do():
    (device,) = read_devices([ROW | {"time_dial": "0,15", "reclose_s": "2,5"}], RURAL)
    assert device.reclose_s == (2.5,)


def test_any_space_in_a_name_is_the_same():
    (device,) = read_devices([ROW | {"name": "Main  St"}, ROW | {"name": "main\xa0st", "measures": "ground"}], RURAL)
    assert (device.name, len(device.shots[0])) == ("Main St", 2)


def test_devices_are_stored_with_the_circuit(tmp_path):
    circuit = make_study(RURAL, protection={"devices": [ROW]}).circuit
    assert unpack_circuit(pack_circuit(circuit)).protection == circuit.protection != ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"element": "1-3x"}, "no line, transformer or switch called"),
        ({"element": "1-2@9"}, "has no bus"),
        ({"curve": "very inverse"}, 'curve is "very inverse". Expected one of iec_standard'),
        ({"curve": "2:1 3:5"}, "times do not rise"),
        ({"pickup_a": "0.2 kA"}, "without its unit"),
        ({"pickup_a": -5}, "a number above 0"),
        ({"curve": "definite", "time_dial": 0.4}, "delay_s is empty"),
        ({"direction": "forward"}, 'the column "direction" is not known'),
        ({"kind": "fuse", "reclose_s": 2}, "a fuse does not reclose"),
        ({"reclose_s": 2, "last_shot": 1}, "times its shot 2"),
        ({"reclose_s": "2,15"}, 'Write "2 15" for two dead times'),
        ({"curve": "400:300 600:10 1200:1.4"}, "look like amperes"),
        ({"in_service": "no"}, "no device is in service"),
        ({"kind": "distance"}, r'"R1" \(of the kind "distance"\)'),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        make_study(RURAL, protection={"devices": [ROW | change]})


def test_a_row_of_other_units_is_refused(tmp_path):
    text = "name,element,curve,pickup_a,delay_s\n,,,{},{}\nR1,1-2,definite,200,300\n"
    assert read(tmp_path, text.format("A", "[s]"))[0].shots[0][0].delay_s == 300
    with pytest.raises(InputError, match=r"delay_s.*ms"):
        read(tmp_path, text.format("A", "ms"))


def test_a_pandapower_switch_names_its_line_s_end():
    import pandapower

    from faultsweep.feeders import rural75

    net = rural75()
    pandapower.create_switch(net, net.line.to_bus.iloc[3], net.line.index[3], "l", name="CB4")
    (device,) = read_devices([ROW | {"element": "cb4"}], read_feeder(net))
    assert (device.monitored.part, device.monitored.terminal) == (net.line.name.iloc[3], 1)
