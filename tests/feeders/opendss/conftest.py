import pytest

from faultsweep.feeders import read_feeder

FEEDER = """\
New Circuit.test basekv=12.47 bus1=head mvasc3=200 mvasc1=180
New Line.main bus1=head bus2=end r1=0.3 x1=0.6 r0=0.6 x0=1.8 units=km length=2
New Load.end bus1=end kv=12.47 kw=900 kvar=300
"""


@pytest.fixture
def feeder():
    return FEEDER


@pytest.fixture
def read(tmp_path):
    """Read a small feeder with these lines after it."""

    def run(lines="", start=FEEDER):
        (tmp_path / "master.dss").write_text(start + lines, encoding="utf-8")
        return read_feeder(tmp_path / "master.dss")

    return run
