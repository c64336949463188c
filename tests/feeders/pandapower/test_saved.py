"""Nets saved as JSON."""

import json
import sys

import numpy as np
import pytest

from faultsweep.feeders import InputError, read_feeder
from faultsweep.simulate import make_study, simulate


@pytest.fixture
def frozen(request):
    """Saved by pandapower 2.14.11."""
    return request.config.rootpath / "tests" / "frozen" / "pandapower_2.json"


def test_pandapower_2_file_gives_the_load_flow_of_pandapower_2(frozen, tmp_path):
    """Its taps, load shares and coordinates are all in columns that pandapower 3 no longer has."""
    study = make_study(feeder=frozen, meters=["cable", "cable@end"], faults={"buses": "end", "types": "AG"})
    assert [(bus.zone, bus.xy) for bus in study.circuit.buses] == [
        (None, (0, 0)),
        ("north", (1, 0.5)),
        ("south", (2, 0.5)),
    ]
    with simulate(study, tmp_path / "db.h5") as db:
        np.testing.assert_allclose(abs(db["v_pre"][0, :, 0]) / (20e3 / np.sqrt(3)), [1.02375072, 1.01366614], atol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_file_saved_again_by_an_editor(frozen, tmp_path, encoding):
    text = frozen.read_text().replace("north", "région").replace("\n", "\r\n")
    (tmp_path / "NET.JSON").write_bytes(text.encode(encoding))
    assert read_feeder(tmp_path / "NET.JSON").buses[1].zone == "région"


def test_what_a_file_names_is_never_imported(frozen, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("class Thing: pass")
    monkeypatch.syspath_prepend(tmp_path)
    saved = json.loads(frozen.read_text())
    saved["_module"] = saved["_object"]["line"]["_module"] = "planted"
    saved["_object"]["extra"] = {"_module": "planted", "_class": "Thing", "_object": "{}"}
    (tmp_path / "net.json").write_text(json.dumps(saved))
    assert len(read_feeder(tmp_path / "net.json").lines) == 1
    assert "planted" not in sys.modules


def test_a_table_cannot_name_another_file(frozen, tmp_path):
    saved = json.loads(frozen.read_text())
    (tmp_path / "line.json").write_text(saved["_object"]["line"]["_object"])
    saved["_object"]["line"]["_object"] = str(tmp_path / "line.json")
    (tmp_path / "net.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match='table "line" is damaged, or is not held in the file'):
        read_feeder(tmp_path / "net.json")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not valid JSON"),
        ('{"_object": {"bus": ', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1, 2]", "no bus table"),
        ('{"version": "1.0", "data": {"node": []}}', "no bus table"),
        ('{"bus": {"_class": "DataFrame", "_object": "{\\"columns\\": 1}"}}', "damaged"),
    ],
    ids=range(6),
)
def test_other_files_are_refused(text, words, tmp_path):
    (tmp_path / "net.json").write_text(text)
    with pytest.raises(InputError, match=f"net.json: .*{words}"):
        read_feeder(tmp_path / "net.json")
