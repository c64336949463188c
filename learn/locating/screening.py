"""Checks of the sizes of an event's readings against the feeder."""

import math
from dataclasses import replace

import numpy as np

from ...simulate.solver.network.terms import evaluate
from .evidence.readings import BEFORE, Event, Readings
from .model.signals import Instrumented
from .model.state import LIGHT_LOAD, SwitchedFeeder

MOST_SAGS = 60  # in one event: half of them the deepest, and half spread over the rest
HEALTHY_PU = (0.75, 1.3)  # the highest phase voltage before a fault
LIVE_PU = (0.3, 2.0)  # and during one, at a meter that was dead before it
DEAD_PU = 2e-4  # below this a voltage is noise, and not secondary volts or kilovolts
# Of the model's load current: kiloamperes or secondary amperes lie between these. Less is an open breaker.
UNSCALED_LOAD = (1e-4, 0.04)
MOST_LOAD = 10.0  # likewise: no feeder carries more
LEAST_LOAD_A = 1.0  # a meter with less in the model tells nothing of its ratio


def screened(event: Event, instrumented: Instrumented) -> Event:
    """Without the readings that cannot be used; and with no stages, where the voltages are not this feeder's."""
    notes, stages = list(event.notes), []
    for readings in event.stages:
        for meter, before_pu, during_pu in _voltages_pu(readings, instrumented):
            if HEALTHY_PU[0] < before_pu < HEALTHY_PU[1]:
                continue
            was_dead = before_pu < LIVE_PU[0] and (before_pu < DEAD_PU or LIVE_PU[0] < during_pu < LIVE_PU[1])
            if not was_dead:
                note = (
                    f'Before the fault, the voltage at "{meter}" reads {before_pu:.3g} times its nominal. Expected '
                    "primary volts to earth: check the VT ratio, the unit, and which meter this is."
                )
                return replace(event, stages=(), notes=(*notes, note))
            # Closed onto the fault: the model has no such state before it. Or dead throughout, and no meter at all.
            unused = [i.at == meter and (i.quantity in BEFORE or during_pu < DEAD_PU) for i in readings.items]
            readings = readings.where(np.logical_not(unused))
        if (thinned := _thinned(readings)) is not readings:
            notes.append(f"Of the sags, the {MOST_SAGS // 2} deepest were used, and as many spread over the rest.")
        if any(item.quantity not in BEFORE for item in thinned.items):
            stages.append(thinned)
    return replace(event, stages=tuple(stages), notes=tuple(notes))


def unscaled_current(readings: Readings, feeder: SwitchedFeeder) -> str:
    """A sentence, if a meter's current before the fault is no likely load. That counts only where no place fits, since
    generation or a holiday can leave a feeder with next to none."""
    for meter in readings.current_meters:
        own = readings.where([item.at == meter and item.quantity == "i_pre" for item in readings.items])
        if not own.items:
            continue
        terms = feeder.terms([feeder.instrumented.signals(item)[0] for item in own.items])
        load_a = abs(evaluate(terms, feeder.light.y, feeder.light.v, len(own.items))).max() / LIGHT_LOAD
        share = abs(own.values).max() / max(load_a, LEAST_LOAD_A)
        if load_a > LEAST_LOAD_A and (UNSCALED_LOAD[0] < share < UNSCALED_LOAD[1] or share > MOST_LOAD):
            return (
                f'Before the fault, the current at "{meter}" reads {share:.2g} times the model\'s load. Expected '
                "primary amperes: check the CT ratio, the unit, and which meter this is."
            )
    return ""


def _voltages_pu(readings: Readings, instrumented: Instrumented) -> list[tuple[str, float, float]]:
    """For each meter that read a voltage before the fault: the highest then, and the highest during it."""
    highest: dict[tuple[str, str], float] = {}
    for item, volts in zip(readings.items, abs(readings.values).tolist(), strict=True):
        if item.quantity in ("v_pre", "v_fault"):
            per_unit = volts / (instrumented.nominal_kv(item) * 1000 / math.sqrt(3))
            highest[item.at, item.quantity] = max(per_unit, highest.get((item.at, item.quantity), 0.0))
    return [
        (at, pu, highest.get((at, "v_fault"), 0.0)) for (at, quantity), pu in highest.items() if quantity == "v_pre"
    ]


def _thinned(readings: Readings) -> Readings:
    sags = np.flatnonzero([item.quantity == "sag_pu" for item in readings.items])
    if len(sags) <= MOST_SAGS:
        return readings
    by_depth, half = sags[np.argsort(readings.values[sags].real, kind="stable")], MOST_SAGS // 2
    kept = np.ones(len(readings.items), bool)
    kept[by_depth[half:]] = False
    kept[by_depth[np.linspace(half, len(sags) - 1, half).astype(int)]] = True
    return readings.where(kept)
