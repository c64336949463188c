from itertools import pairwise

import opendssdirect
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultsweep.feeders import InputError
from faultsweep.feeders.opendss.paths import locate
from faultsweep.feeders.opendss.syntax import named, parameters, quoted

WORDS = st.text("ab1./", min_size=1, max_size=4) | st.sampled_from(['"a b"', "[1, 2 | 3]", "(a=b)", "{!}", "'//'"])
GAPS = st.sampled_from([" ", "\t", ",", " , ", "=", " = ", " !", " //"])


@settings(max_examples=200)
@given(st.lists(st.tuples(WORDS, GAPS), max_size=6))
def test_parameters_split_as_in_opendss(pieces):
    line = "".join(word + gap for word, gap in pieces)
    if any("=" in first and "=" in second for (_, first), (_, second) in pairwise(pieces)):
        line = line.replace("=", " ")
    parser, expected = opendssdirect.Parser, []
    parser.CmdString(line)
    while (pair := (parser.NextParam(), parser.StrValue()))[1]:
        expected.append(pair)
    assert [(each.name, each.value) for each in parameters(line)] == expected


@pytest.mark.parametrize("line", ["a/b //c", "a/b//c", "x=a/b // y=c"])
def test_two_slashes_begin_a_comment(line):
    """A possessive quantifier would read on past them in Python 3.11.2, which is Debian 12's."""
    assert [each.value for each in parameters(line)] == ["a/b"]


@given(st.text("a \"'()[]", min_size=1))
def test_quoted_text_is_one_parameter(text):
    assert [each.value for each in parameters(quoted(text))] == [text]


def test_names_follow_from_position_and_abbreviation():
    names = {"kv": 1, "kvar": 2, "kva": 3, "model": 4}
    assert [each.name for each in named("1 2 kva=3 4 k=5", names, "property")] == ["kv", "kvar", "kva", "model", "kv"]
    with pytest.raises(InputError, match='"2" follows the last property'):
        list(named("model=1 2", names, "property"))


def test_files_that_differ_only_in_case_are_not_guessed_between(tmp_path):
    for name in ("Lines.dss", "LINES.dss"):
        (tmp_path / name).write_text(name)
    assert locate("Lines.dss", tmp_path) == tmp_path / "Lines.dss"
    if len(list(tmp_path.iterdir())) == 2:  # the file system tells them apart
        with pytest.raises(InputError, match="could be any of"):
            locate("lines.dss", tmp_path)
