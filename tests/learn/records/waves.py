"""Records made from the closed form of a source behind an R-L line, for tests with a known answer."""

import numpy as np

from faultsweep.learn.records import Channel, Record

BALANCED = np.exp(-2j * np.pi / 3 * np.arange(3))
EMF = 20e3 * BALANCED
LOAD = 100 * np.exp(-0.4j) * BALANCED
NAMES = ("VA", "VB", "VC", "IA", "IB", "IC")


def impedance(positive, zero):
    return positive * np.eye(3) + (zero - positive) / 3


SOURCE, LINE = impedance(0.5 + 5j, 0.5 + 4j), impedance(2 + 6j, 5 + 20j)
HEALTHY = np.concatenate([EMF - SOURCE @ LOAD, LOAD])
OPEN = np.concatenate([EMF, np.zeros(3)])


def faulted(fault_type, resistance_ohm=1.0, load=LOAD):
    """The six phasors at the source's bus, during a fault at the line's end."""
    legs = np.eye(3)[:, ["ABC".index(letter) for letter in fault_type.removesuffix("G")]]
    paths = legs if fault_type.endswith("G") else legs[:, 1:] - legs[:, :1]
    loop = paths.T @ (SOURCE + LINE + resistance_ohm * np.eye(3)) @ paths
    current = load + paths @ np.linalg.solve(loop, paths.T @ (EMF - (SOURCE + LINE) @ load))
    return np.concatenate([EMF - SOURCE @ current, current])


def record(*stages, first=HEALTHY, rate_hz=2000, frequency_hz=50.0, seconds=0.4, decay_s=0.03, noise=0.0, names=NAMES):
    """Each stage is (time, six phasors). A current cannot jump: it grows behind an offset, and stops at a zero."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz

    def wave(phasors, at_s):
        return np.sqrt(2) * np.real(phasors[:, None] * np.exp(2j * np.pi * frequency_hz * at_s))

    values = wave(first, time_s)
    for start_s, phasors in stages:
        at = np.searchsorted(time_s, start_s)
        following = wave(phasors, time_s[at:])
        for row in range(3, 6):
            going_on = values[row, at:]
            if phasors[row]:
                following[row] += (going_on[0] - following[row, 0]) * np.exp(-(time_s[at:] - time_s[at]) / decay_s)
            else:
                following[row] = going_on * np.minimum.accumulate(going_on * going_on[0] > 0)
        values[:, at:] = following
    values += noise * np.abs(HEALTHY)[:, None] * np.random.default_rng(0).standard_normal(values.shape)
    channels = tuple(Channel(name, "voltage" if row < 3 else "current") for row, name in enumerate(names))
    return Record("made.cfg", channels, time_s, values, frequency_hz)
