"""From a study and its events to an answer for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ...package.fault_types import BY_NAME
from ...package.memory import free_a_large_array
from ...simulate.study.keys import Study
from ...simulate.study.values import bounds
from .answer import Answer, answer_of, unanswered
from .evidence.readings import FLAGS, Event, Readings
from .inference.explanations import REACTANCE, WORTH_A_NOTE, Explainer, Explanation
from .inference.indicators import refuse_tripped_while_dead
from .inference.openings import refuse_already_open
from .inference.posterior import EVEN_ODDS, Posterior
from .inference.stages import combined
from .inference.undeclared import UndeclaredSwitching
from .inference.unsearched import doubting_unsearched
from .model.ensemble import Ensemble
from .model.ensembles import WIDE_SOURCE, Ensembles
from .model.prior import BOLTED_SHARE, kinds_of, resistances_of
from .model.spans import spans_of
from .model.state import SwitchedFeeder
from .screening import screened, unscaled_current

OUT_OF_RANGE = 1.2  # a fitted resistance this many times the study's greatest is worth a note
BROKEN = (
    "A conductor is open, by a break or a blown fuse. The place comes mostly from the load that was lost. Either end "
    "may be on the ground, and live, without that showing in the readings."
)
NO_REACTANCE = (
    "The fault has next to no reactance of its own, like any arc or contact. To one meter a reactance reads as more "
    "line, so a fault that has one is nearer. To allow for one, give reactance_ohm in a study's [faults]."
)


class _Stage(NamedTuple):
    posterior: Posterior  # over all the switch states
    notes: tuple[str, ...]  # of the likeliest state
    feeder: SwitchedFeeder  # in that state


class FaultFinder:
    """A study's feeder in each of its switch states, ready for any number of events."""

    def __init__(self, study: Study) -> None:
        free_a_large_array()
        self.study = study
        self.feeders = [SwitchedFeeder(study.circuit, state) for state in study.conditions.switching]
        every_place = np.arange(len(self.feeders[0].network.ports))
        light = [Ensemble(feeder, every_place, feeder.lightly_loaded, feeder.light) for feeder in self.feeders]
        self.spans = spans_of(study, self.feeders, light)
        self._kinds = kinds_of(study)
        self._resistances = resistances_of(study, self.spans.voltage_kv(study.circuit))

    def answers(self, events: Sequence[Event], progress: Callable[[int, int], None] | None = None) -> list[Answer]:
        events = [screened(event, self.feeders[0].instrumented) for event in events]
        for stage in (stage for event in events for stage in event.stages):
            refuse_already_open(stage, self.feeders)
            refuse_tripped_while_dead(stage, self.feeders)
        most = max((_residual_count(stage) for event in events for stage in event.stages), default=0)
        found: dict[int, Answer] = {}
        with threadpool_limits(1, "blas"):  # the matrices are too small to share among threads
            for fits_supply in dict.fromkeys(map(self._fits_supply, events)):
                explainer_of = partial(self._explainer, most, fits_supply)
                explainers = [explainer_of(feeder) for feeder in self.feeders]
                undeclared = UndeclaredSwitching(self.feeders[0], self.study.conditions.switching[0], explainer_of)
                keys = {
                    row: (explainers[0].ensembles.key(event.stages[0]), event.stages[0].items) if event.stages else ()
                    for row, event in enumerate(events)
                    if self._fits_supply(event) == fits_supply
                }
                for row in sorted(keys, key=keys.__getitem__):
                    found[row] = self._answer(events[row], explainers, undeclared)
                    if progress:
                        progress(len(found), len(events))
        return [found[row] for row in range(len(events))]

    def _explainer(self, most_readings: int, fits_supply: bool, feeder: SwitchedFeeder) -> Explainer:
        ensembles = Ensembles(self.study, feeder, self.spans, most_readings, fits_supply)
        return Explainer(ensembles, self._kinds, self._resistances)

    def _fits_supply(self, event: Event) -> bool:
        is_unknown = self.study.uncertainty is not None and self.study.uncertainty.source >= WIDE_SOURCE
        return is_unknown and all(stage.has_voltage_phasors for stage in event.stages)

    def _answer(self, event: Event, explainers: Sequence[Explainer], undeclared: UndeclaredSwitching) -> Answer:
        if not event.stages:
            return unanswered(event, self.feeders[0], self.spans)
        explainers = [each for each in explainers if _is_possible(event, each.ensembles.feeder)] or explainers
        stages = [_in_any_state(readings, explainers, undeclared) for readings in event.stages]
        _, notes, feeder = stages[0]
        posterior, apart = combined([stage.posterior for stage in stages], self.spans)
        notes += tuple(f"Fault stage {k + 1} seems to be at another place. This is the first one's." for k in apart)
        posterior, unsearched = doubting_unsearched(posterior, self.study, event.stages[0])
        answer = answer_of(event, posterior, feeder, self.spans, (*event.notes, *notes, *unsearched))
        if posterior.is_on_lines:
            notes = (*answer.notes, *self._remarks(answer), *_overruled_type(answer))
            return replace(answer, notes=notes, assumed=self._assumed(answer))
        if answer.elsewhere.no_fault < EVEN_ODDS and (note := unscaled_current(event.stages[0], feeder)):
            return unanswered(replace(event, stages=(), notes=(*event.notes, note)), feeder, self.spans)
        return answer

    def _assumed(self, answer: Answer) -> tuple[str, ...]:
        readings = answer.event.stages[0]
        is_one_ended = len(readings.meters) == 1 and readings.has_current_phasors
        is_ruled_out = not bounds(self.study.faults.reactance_ohm)[1] and REACTANCE not in answer.notes
        return (NO_REACTANCE,) if is_one_ended and is_ruled_out and not BY_NAME[answer.fault_type].breaks_line else ()

    def _remarks(self, answer: Answer) -> list[str]:
        """On a fault that has been placed."""
        if BY_NAME[answer.fault_type].breaks_line:
            return [BROKEN]
        prior = self._resistances
        most_ohm = prior.with_arcs(answer.fault_current_a).most_ohm
        if prior.study_share > BOLTED_SHARE and answer.resistance_ohm > OUT_OF_RANGE * most_ohm:
            arc = " and its arc" * bool(prior.most_arc_v)
            return [f"The resistance is above the study's {prior.most_ohm:g} Ω{arc}. The place allows for that."]
        return []


def _in_any_state(readings: Readings, explainers: Sequence[Explainer], undeclared: UndeclaredSwitching) -> _Stage:
    by_state = [explainer.explain(readings) for explainer in explainers]
    posterior, shares = Posterior.mixed([each.posterior for each in by_state], [1.0] * len(by_state))
    likeliest = int(shares.argmax())
    declared = _Stage(posterior, by_state[likeliest].notes, explainers[likeliest].ensembles.feeder)
    return _with_other_states(declared, undeclared.explanations(readings, by_state[likeliest].poorness))


def _with_other_states(declared: _Stage, others: Sequence[Explanation]) -> _Stage:
    """By Bayes' rule. The feeder stays as declared: another state may leave some lines dead, and with no distance."""
    posteriors = [declared.posterior, *(each.posterior for each in others)]
    posterior, shares = Posterior.mixed(posteriors, [1.0, *(each.prior for each in others)])
    notes = declared.notes if shares[0] > WORTH_A_NOTE else ()
    if shares[1:].sum() > WORTH_A_NOTE:
        notes += (others[int(shares[1:].argmax())].note,)
    return _Stage(posterior, notes, declared.feeder)


def _is_possible(event: Event, feeder: SwitchedFeeder) -> bool:
    return not any(feeder.instrumented.sags_while_dead(item) for stage in event.stages for item in stage.items)


def _overruled_type(answer: Answer) -> list[str]:
    """A sentence, if the relay named other phases than those that were found."""
    reported = answer.event.stages[0].reported_type
    if reported is None or set(BY_NAME[reported].phases) == set(BY_NAME[answer.fault_type].phases):
        return []
    return [f"The fault was reported as {reported}, but the readings fit {answer.fault_type}. Check their phases."]


def _residual_count(readings: Readings) -> int:
    return sum(1 + item.has_angle for item in readings.items if item.quantity not in FLAGS)
