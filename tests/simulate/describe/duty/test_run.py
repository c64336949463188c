import numpy as np
import pytest
from small_feeders import Z1, feeder_file, line, load

from faultsweep import InputError
from faultsweep.simulate import duty, make_study, simulate
from faultsweep.simulate.describe.duty.wording import finding_in_words

# s ─head─ a ─trunk─ b ─tail─ c, a lateral from a to d, and a second feeder from s to e.
BODY = (
    line("head", "s", "a", 3)
    + line("trunk", "a", "b", 4)
    + line("tail", "b", "c", 20, "thin")
    + line("lateral", "a", "d", 2)
    + line("other", "s", "e", 2)
    + load("b", 500)
)
GENERATOR = "new generator.g bus1={} kv=20 kw=1000 kva={} pf=1 xdpp=0.15\n"
COLUMNS = "bus voltage_kv distance_km three_phase_a phase_phase_a phase_earth_a least_a r1_ohm x1_ohm r0_ohm x0_ohm"


def relay(name, pickup_a, delay_s, **more):
    return {
        "name": name,
        "element": f"line.{name}",
        "curve": "definite",
        "pickup_a": pickup_a,
        "delay_s": delay_s,
    } | more


def checked(folder, body=BODY, faults=None, conditions=None, **changed):
    settings = {"head": (300, 0.8), "trunk": (200, 0.4), "lateral": (200, 0.2), "other": (300, 0.8)} | changed
    devices = [relay(name, *own) for name, own in settings.items() if own]
    keys = {"faults": faults, "conditions": conditions, "protection": {"devices": devices}}
    return duty(make_study(feeder_file(folder, body), **keys))


def summary(found):
    return [(each.kind, each.device, each.nearest, each.by_generation, each.buses) for each in found.findings]


def test_a_sound_feeder_shows_nothing(tmp_path):
    found = checked(tmp_path)
    table = found.table.set_index("bus")
    assert found.findings == ()
    assert list(found.table) == [*COLUMNS.split(), "x_over_r", "device", "clearing_s", "margin"]
    assert table.device.tolist() == [None, "head", "trunk", "trunk", "lateral", "other"]
    np.testing.assert_allclose(table.clearing_s, [np.nan, 0.8, 0.4, 0.4, 0.2, 0.8], rtol=1e-6)
    assert table.margin["d"] == pytest.approx(table.least_a["d"] / 200, rel=1e-4)


def test_a_device_upstream_must_wait_for_the_grading_margin(tmp_path):
    found = checked(tmp_path, head=(300, 0.55))
    assert summary(found) == [("narrow_margin", "head", "trunk", False, ("b", "c"))]
    assert found.findings[0].lead_s == pytest.approx(0.15, abs=1e-5)
    assert "head opens only 0.15 s after trunk" in finding_in_words(found, found.findings[0])
    assert not duty(found.study, grading_margin_s=0.15).findings
    assert {each.nearest for each in duty(found.study, grading_margin_s=0.4).findings} == {"trunk", "lateral"}
    with pytest.raises(InputError, match="grading margin"):
        duty(found.study, grading_margin_s=200)


@pytest.mark.parametrize(
    ("head", "trunk", "lead_s"),
    [
        ([relay("head", 300, 0.1, kind="fuse")], [relay("trunk", 200, 0.07)], None),
        ([relay("head", 300, 0.1, kind="fuse")], [relay("trunk", 200, 0.08)], 0.02),
        (  # the recloser's fast shot is quick enough, and its delayed one is not
            [relay("head", 300, 0.5)],
            [relay("trunk", 200, 0.05, last_shot=1, reclose_s=1), relay("trunk", 200, 0.45)],
            0.05,
        ),
    ],
)
def test_the_margin_of_a_fuse_and_of_a_later_shot(tmp_path, head, trunk, lead_s):
    found = duty(make_study(feeder_file(tmp_path, BODY), protection={"devices": head + trunk}))
    leads_s = [each.lead_s for each in found.findings if each.kind == "narrow_margin"]
    assert leads_s == pytest.approx([] if lead_s is None else [lead_s], abs=1e-5)


@pytest.mark.parametrize("grading_margin_s", [0, 0.2])
def test_a_last_shot_that_a_device_upstream_beats_is_a_miscoordination(tmp_path, grading_margin_s):
    trunk = [relay("trunk", 200, 0.05, last_shot=1, reclose_s=1), relay("trunk", 200, 0.6)]
    devices = [relay("head", 300, 0.5), relay("other", 300, 0.5), *trunk]
    found = duty(feeder_file(tmp_path, BODY), devices=devices, grading_margin_s=grading_margin_s)
    assert summary(found) == [("miscoordination", "head", "trunk", False, ("b", "c"))]


def test_a_fault_that_only_a_fast_shot_sees_is_never_cleared(tmp_path):
    trunk = [relay("trunk", 200, 0.05, last_shot=1, reclose_s=1), relay("trunk", 700, 0.2)]
    found = duty(feeder_file(tmp_path, BODY), devices=[relay("head", 800, 0.5), relay("other", 300, 0.5), *trunk])
    assert summary(found) == [("blind", "", "trunk", False, ("c",))]
    end = found.table.set_index("bus").loc["c"]
    assert end.device is None
    assert np.isnan(end.clearing_s)
    assert end.margin == pytest.approx(end.least_a / 700, rel=0.05)  # the trunk carries some load too


def test_blind_spots_on_the_primary_come_before_those_on_services(tmp_path):
    service = "new transformer.t buses=[a low] kvs=[20 0.4] kvas=[100 100] xhl=4\n"
    found = checked(tmp_path, BODY + service, trunk=(600, 0.4), head=(700, 0.8))
    blind = [each for each in found.findings if each.kind == "blind"]
    assert [each.voltage_kv for each in blind] == pytest.approx([20, 0.4])
    assert blind[0].from_km > blind[1].from_km
    assert "at 0.4 kV" in finding_in_words(found, blind[1])


def test_progress_counts_the_conditions_of_every_switch_state():
    told = []
    conditions = {"load": [0.5, 1], "switching": [{"name": "usual"}, {"open": ["15-46"]}]}
    duty(make_study("rural75", conditions=conditions), progress=lambda *counts: told.append(counts))
    assert told == [(2, 4), (4, 4)]


def test_without_devices_it_gives_the_textbook_s_currents(tmp_path):
    found = duty(feeder_file(tmp_path, line("head", "s", "a", 3)))
    source, end = (row for _, row in found.table.iterrows())
    z1, z0 = complex(end.r1_ohm, end.x1_ohm), complex(end.r0_ohm, end.x0_ohm)
    volts = 20e3 / np.sqrt(3)
    assert z1 - complex(source.r1_ohm, source.x1_ohm) == pytest.approx(3 * Z1)
    assert source.three_phase_a == pytest.approx(200e6 / 3 / volts, rel=1e-5)
    expected_a = volts / abs(z1), 20e3 / abs(2 * z1), 3 * volts / abs(2 * z1 + z0)
    assert (end.three_phase_a, end.phase_phase_a, end.phase_earth_a) == pytest.approx(expected_a, rel=1e-5)
    assert end.x_over_r == pytest.approx(z1.imag / z1.real)
    assert found.table[["device", "clearing_s", "margin"]].isna().all(axis=None)


def test_the_table_holds_the_extremes_of_the_database(tmp_path):
    faults = {"buses": "all", "resistance_ohm": [0, 15]}
    conditions = {"count": 3, "fault_level": [0.5, 1], "load": {"min": 0.2, "max": 2}, "load_spread": 0.3}
    conditions["switching"] = [{"name": "usual"}, {"open": ["line.trunk"]}]
    found = checked(tmp_path, faults=faults, conditions=conditions)
    with simulate(found.study, tmp_path / "db.h5") as db:
        cases = db.to_pandas(False).assign(amperes=abs(db["i_short"]).max(axis=1))
    table = found.table.set_index("bus").drop("s")
    by_bus = cases.groupby("bus", observed=True)
    np.testing.assert_allclose(table.least_a, by_bus.amperes.min(), rtol=1e-5)
    np.testing.assert_allclose(table.clearing_s, by_bus.clearing_s.max(), rtol=1e-5)
    to_earth = cases[cases.fault_type.isin(["AG", "BG", "CG"])].groupby("bus", observed=True)
    np.testing.assert_allclose(table.phase_earth_a, to_earth.amperes.max(), rtol=1e-5)


def test_a_planted_blind_spot_is_found(tmp_path):
    found = checked(tmp_path, trunk=(700, 0.4), head=(900, 0.8))
    assert summary(found) == [("blind", "", "trunk", False, ("c",))]
    assert found.findings[0].lines == ("line.tail",)
    assert found.table.set_index("bus").margin["c"] < 1


def test_the_greatest_resistance_of_a_range_is_tried(tmp_path):
    faults = {"types": ["AG"], "buses": ["c"], "resistance_ohm": {"min": 0, "max": 40}}
    (finding,) = checked(tmp_path, faults=faults).findings
    assert (finding.kind, finding.resistance_ohm) == ("blind", 40)


def test_a_planted_miscoordination_is_found(tmp_path):
    assert summary(checked(tmp_path, lateral=(200, 1.0))) == [("miscoordination", "head", "lateral", False, ("d",))]


def test_equal_times_are_a_miscoordination(tmp_path):
    assert summary(checked(tmp_path, lateral=(200, 0.8))) == [("miscoordination", "head", "lateral", False, ("d",))]


def test_a_planted_sympathetic_trip_is_found(tmp_path):
    body = BODY + GENERATOR.format("e", 5000)
    assert checked(tmp_path, body, other=(300, 1.0)).findings == ()
    assert summary(checked(tmp_path, body, other=(300, 0.5))) == [("sympathetic", "other", "head", True, ("a",))]


def test_generation_that_blinds_a_relay_is_blamed(tmp_path):
    settings = {"trunk": None, "lateral": None, "head": (320, 0.8)}
    assert checked(tmp_path, **settings).findings == ()
    found = checked(tmp_path, BODY + GENERATOR.format("b", 20000), other=(300, 0.1), **settings)
    assert ("blind", "", "head", True, ("c",)) in summary(found)


def test_a_feeder_with_no_device_at_its_head_is_unprotected(tmp_path):
    assert summary(checked(tmp_path, other=None)) == [("unprotected", "", "", False, ("e",))]


def test_a_device_that_the_load_picks_up_is_named(tmp_path):
    assert ("overload", "trunk", "", False, ()) in summary(checked(tmp_path, trunk=(10, 0.4)))


def test_a_ring_is_not_said_to_be_cleared_by_one_of_its_ends(tmp_path):
    assert not any("ring" in each for each in checked(tmp_path).assumptions)
    ring = checked(tmp_path, BODY + line("tie", "e", "d", 2), lateral=None)
    assert any('"head", "other"' in each and "ring" in each for each in ring.assumptions)


def test_a_fast_shot_that_saves_a_fuse_is_told_from_a_miscoordination(tmp_path):
    def kinds(delayed_s, kind="recloser"):
        devices = [
            relay("head", 100, 0.05, kind=kind, reclose_s=2, last_shot=1),
            relay("head", 100, delayed_s, first_shot=2),
            relay("lateral", 100, 0.2, kind="fuse"),
            relay("other", 100, 0.2),
        ]
        return [finding.kind for finding in duty(feeder_file(tmp_path, BODY), devices=devices).findings]

    assert (kinds(0.6), kinds(0.1)) == (["fuse_saving"], ["miscoordination"])
    assert kinds(0.6, "relay") == ["miscoordination"]  # an instantaneous element that overreaches


def test_a_relay_that_cannot_be_modelled_is_named_and_nothing_is_timed(tmp_path):
    relays = (
        "new relay.far monitoredobj=line.head type=distance\nnew fuse.f monitoredobj=line.lateral ratedcurrent=50\n"
    )
    path = feeder_file(tmp_path, BODY + relays)
    found = duty(path)
    assert (found.unmodelled, found.devices, found.findings) == ({"relay.far": "a distance relay"}, (), ())
    assert found.table.clearing_s.isna().all()
    assert duty(path, ignore=["relay.far"]).devices == ("fuse.f",)


def test_uncertainty_is_never_drawn(tmp_path):
    path = feeder_file(tmp_path, BODY)
    assert duty(make_study(path, uncertainty={"source": 1})).table.equals(duty(path).table)


def test_a_broken_conductor_that_falls_on_its_load_side_is_a_blind_spot(tmp_path):
    faults = {"types": ["AOGS", "AOGL"], "lines": ["line.trunk"], "model": "arc"}
    (finding,) = checked(tmp_path, faults=faults).findings
    assert (finding.kind, finding.lines, finding.fault_types) == ("blind", ("line.trunk",), ("AOGL",))


def test_the_study_s_inverter_model_counts_in_the_bolted_currents(tmp_path):
    body = BODY + "new pvsystem.pv bus1=c kv=20 kva=2000 pmpp=100\n"
    usual, supporting = (
        checked(tmp_path, body, {"inverter_model": model}).table.set_index("bus").three_phase_a["c"]
        for model in ("ceasing", "iec60909")
    )
    assert supporting - usual == pytest.approx(1.2 * 2000 / 20 / np.sqrt(3), rel=0.02)


def test_each_fault_stays_as_it_began(tmp_path):
    faults = {"duration_cycles": 1, "spread_cycles": 0.5, "spread_phases": 2}
    assert checked(tmp_path, faults=faults).table.equals(checked(tmp_path).table)


def test_cross_country_faults_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"AG\+BG"):
        checked(tmp_path, faults={"types": ["AG+BG"], "buses": "all"})
