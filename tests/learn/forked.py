"""Small sweeps of fork.dss, and models of it, each made once for all the tests."""

import atexit
import shutil
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from faultsweep.learn import METERING, Phasors, train
from faultsweep.simulate import make_study, simulate

FEEDER = Path(__file__).with_name("fork.dss")
CONDITIONS = {"load": {"min": 0.4, "max": 1.2}, "load_spread": 0.2}
FAULTS = {"types": "all", "lines": "all", "resistance_ohm": {"min": 0, "max": 10}}


@cache
def folder():
    path = mkdtemp()
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return Path(path)


def sweep(count=20, conditions=CONDITIONS, faults=None, **keys):
    keys = {"feeder": FEEDER, "zones": 3, **keys}
    study = make_study(
        conditions={"count": count, **conditions},
        faults=FAULTS | (faults or {}),
        **{name: value for name, value in keys.items() if value is not None},
    )
    return simulate(study, Path(mkdtemp(dir=folder())) / "cases.h5", workers=1)


@cache
def main_database():
    return sweep(100, events={"per_condition": 8})


@cache
def main_model(kind):
    smaller = {"locator": {"steps": 700, "hidden": (48, 48)}, "zone": {"cases": 1500}, "type": {}}
    return train(kind, main_database(), **smaller[kind])


@cache
def new_faults():
    """A database of conditions that the main models never saw, and its events as measured."""
    database = sweep(seed=1)
    return database, METERING.measure(Phasors.from_database(database), np.random.default_rng(0))


def quick_locator(database, **options):
    return train("locator", database, steps=400, hidden=(32, 32), **options)
