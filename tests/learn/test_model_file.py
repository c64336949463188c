import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np
import pytest
from learn.forked import main_database, main_model, new_faults, sweep

from faultsweep.feeders import InputError
from faultsweep.learn import EventWaves, Instruments, Phasors, load_model
from faultsweep.learn.modelfile import read_model_file, unpack

FROZEN = Path(__file__).parents[1] / "frozen"
# A 2 ohm BG fault in the middle of line.north1 of fork.dss, 6 km from the source.
KNOWN_EVENT = [
    [7162.51 - 85.1192j, -3663.3 - 6144.07j, -3506.75 + 6247.8j],
    [71.753 - 11.3946j, -55.0963 - 64.166j, -25.9008 + 67.6666j],
    [7244.95 + 10.8839j, -3369.3 - 4731.84j, -3424.39 + 6343.89j],
    [77.1066 + 3.41173j, -1074.74 - 137.325j, -20.6008 + 82.3962j],
]


@pytest.fixture
def saved(tmp_path):
    main_model("locator").save(tmp_path / "model.h5")
    return tmp_path / "model.h5"


@pytest.mark.parametrize("kind", ["zone", "type", "locator"])
def test_a_saved_model_answers_the_same(kind, tmp_path):
    model, events = main_model(kind), new_faults()[1]
    model.save(tmp_path / "model.h5")
    loaded = load_model(tmp_path / "model.h5")
    assert (loaded.predict(events) == model.predict(events)).all()
    assert loaded.describe() == json.loads(json.dumps(model.describe()))
    with pytest.raises(InputError, match="already exists"):
        model.save(tmp_path / "model.h5")


def test_files_of_format_1_still_answer():
    events = Phasors(*np.reshape(KNOWN_EVENT, (4, 1, 1, 3)))
    found = load_model(FROZEN / "locator_1.h5").locate(events)
    assert (found.lines[0, 0], found.distance_km[0]) == ("line.north1", pytest.approx(6, abs=0.3))
    assert np.isnan([found.position, found.distance_low_km, found.distance_high_km, found.search_km]).all()
    for name in ("type_1.h5", "type_paper_1.h5"):
        assert load_model(FROZEN / name).predict(events).tolist() == ["BG"]
    for name in ("zone_1.h5", "zone_paper_1.h5"):
        assert load_model(FROZEN / name).predict(events).tolist() == [found.zones[0, 0]]


def test_files_of_format_2_still_answer():
    events, locator = Phasors(*np.reshape(KNOWN_EVENT, (4, 1, 1, 3))), load_model(FROZEN / "locator_2.h5")
    found = locator.locate(events)
    assert locator.allows_for_errors
    assert "line.north1" in found.lines[0, :2]
    assert found.distance_low_km[0] < 6 < found.distance_high_km[0]
    assert load_model(FROZEN / "type_2.h5").predict(events).tolist() == ["BG"]
    assert load_model(FROZEN / "zone_2.h5").predict(events)[0] in found.zones[0, :2]
    waves = EventWaves.from_database(FROZEN / "database_waves_2.h5")
    assert load_model(FROZEN / "type_waves_2.h5").predict(waves)[0] == "AG"


def test_a_locator_of_format_2_keeps_its_second_opinion():
    locator = load_model(FROZEN / "locator_exact_2.h5")
    fault = {"types": ["BG"], "lines": ["line.north1"], "position": 0.5, "resistance_ohm": 2}
    found = locator.locate(Phasors.from_database(sweep(1, {"load": 0.8, "fault_level": [1, 1.3]}, fault)))
    assert found.distance_km == pytest.approx([6, 6], abs=1)
    assert [bool(notes) for notes in found.notes] == [False, True]


def test_predicting_loads_no_heavy_library():
    script = f"""
import sys, pathlib, numpy
from faultsweep.learn import Instruments, Phasors, load_model
from faultsweep.learn.modelfile import read_model_file, unpack
for name in ("locator", "zone", "type", "zone_paper", "type_paper"):
    load_model(pathlib.Path({str(FROZEN)!r}, name + "_1.h5")).predict(Phasors(*numpy.ones((4, 1, 1, 3), complex)))
print(sorted({{"torch", "sklearn", "pandapower", "numba", "scipy", "pandas"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_a_flipped_byte_is_caught_or_harmless(saved):
    whole, events = saved.read_bytes(), new_faults()[1][::50]
    expected, caught = main_model("locator").locate(events).line_probability, 0
    for at in np.random.default_rng(0).integers(len(whole), size=25):
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        try:
            assert (load_model(saved).locate(events).line_probability == expected).all()
        except InputError:
            caught += 1
    assert caught > 10


def test_short_foreign_and_missing_files_are_refused(saved, tmp_path):
    saved.write_bytes(saved.read_bytes()[:5000])
    for path, message in (saved, "truncated"), (main_database().path, "is a database"), (tmp_path / "x.h5", "no such"):
        with pytest.raises(InputError, match=message):
            load_model(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.attrs.update(format_version=3), "newer"),
        (lambda file: file.attrs.update(kind="other"), '"other" model'),
        (lambda file: file.pop("estimator/places"), "incomplete"),
        (lambda file: file.update(more=h5py.SoftLink("/")), "link"),
    ],
)
def test_altered_files_are_refused(saved, change, message):
    with h5py.File(saved, "r+") as file:
        change(file)
    with pytest.raises(InputError, match=message):
        load_model(saved)


def test_a_field_that_is_newer_than_the_file_gets_its_default():
    @dataclass(frozen=True)
    class LaterInstruments(Instruments):
        burden_va: float = 15.0
        cores: tuple[str, ...] = field(default_factory=tuple)

    stored = read_model_file(FROZEN / "locator_1.h5").arrays["estimator"]["instruments"]
    assert unpack(LaterInstruments, stored) == LaterInstruments(burden_va=15.0, cores=())


def test_a_model_that_lacks_a_field_with_a_default_opens(saved):
    with h5py.File(saved, "r+") as file:
        del file["estimator/instruments/fault_current"]
    assert load_model(saved).instruments == Instruments()
