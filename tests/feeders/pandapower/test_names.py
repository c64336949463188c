import math

from hypothesis import given
from hypothesis import strategies as st

from faultsweep.feeders.pandapower.names import unique_names
from faultsweep.feeders.pandapower.tables import Table


def named(**tables):
    return unique_names(
        {key: Table(list(range(len(names))), [{"name": name} for name in names]) for key, names in tables.items()}
    )


def test_missing_repeated_and_numeric_names():
    assert named(bus=[None, " A ", "a", 7.0, math.nan, "4"]) == {
        "bus": ["0", "A (bus 1)", "a (bus 2)", "7", "4 (bus 4)", "4"]
    }


def test_the_earlier_table_keeps_a_name():
    assert named(line=["X", None], load=["x", "line 1"]) == {
        "line": ["X", "line 1 (line 1)"],
        "load": ["x (load 0)", "line 1"],
    }


NAMES = st.lists(st.sampled_from([None, "", "a", "A", "ß", "SS", "line 0", "load 1", "a (line 0)", 1, "1"]), max_size=6)


@given(NAMES, NAMES)
def test_names_are_always_unique(lines, loads):
    found = named(line=lines, load=loads)
    assert len({name.casefold() for names in found.values() for name in names if name}) == len(lines) + len(loads)


def test_names_can_always_be_stored():
    assert named(bus=["padded\0\0", "half\ud800"]) == {"bus": ["padded", "half?"]}
