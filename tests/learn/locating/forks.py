"""OpenDSS's faults on fork.dss as it might be built, made once for all the tests."""

from functools import cache

import numpy as np
from learn.forked import FEEDER
from validation.as_built import Errors, faults_on_script
from validation.real_faults import RealFault

from faultsweep.feeders import read_feeder
from faultsweep.learn import PROTECTION, Phasors
from faultsweep.simulate import make_study

HEAD, SOUTH = "line.trunk1", "line.south1"
LINES = {line.name: line.length_km for line in read_feeder(FEEDER).lines if line.name != "line.tie"}
SERVICES = ["n2", "s2", "o", "t2"]
INDICATORS = ["line.north1", "line.south1", "line.one"]


@cache
def faults(count=60, meters=(HEAD,), ohms=(0.1, 10), buses=(), **errors):
    sensors = {"services": SERVICES, "indicators": INDICATORS, "buses": buses}
    return faults_on_script(FEEDER, meters, LINES, count, ohms, Errors(**errors), per_network=3, **sensors)


@cache
def real_faults(types, ohms=(0, 1), count=30, **ranges):
    """Of the types of real_faults.py, with `ranges` of arc_volts or reactance_ohm."""
    return faults_on_script(
        FEEDER, [HEAD], LINES, count, ohms, services=SERVICES, types=types, real=RealFault(**ranges)
    )


def study(meters=(HEAD,), **keys):
    return make_study(FEEDER, meters=list(meters), **keys)


def measured(truth):
    return PROTECTION.measure(truth.phasors, np.random.default_rng(0))


def changed(events, volts=lambda v: v, amperes=lambda i: i):
    return Phasors(volts(events.v_pre), amperes(events.i_pre), volts(events.v_fault), amperes(events.i_fault))


def held(found, truth):
    """(fault,): whether one of the stretches to search holds each."""
    names = [line.name for line in read_feeder(FEEDER).lines]
    return np.array(
        [
            any(
                names[piece.line] == line and min(piece.start, piece.end) <= position <= max(piece.start, piece.end)
                for stretch in stretches
                for piece in stretch.pieces
            )
            for stretches, line, position in zip(found.stretches, truth.line, truth.position, strict=True)
        ]
    )


def in_set(found, truth):
    """(fault,): whether each is on one of the fewest lines that hold 90% of the probability."""
    likelier = np.cumsum(found.line_probability, axis=1) - found.line_probability
    is_in = likelier < 0.9 * found.line_probability.sum(axis=1, keepdims=True)
    return (is_in & (found.lines == truth.line[:, None])).any(axis=1)


def noted(found, words):
    return np.array([any(words in note for note in notes) for notes in found.notes])
