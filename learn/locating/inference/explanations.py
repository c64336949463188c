"""The posterior of one fault in one switch state. Where the readings contradict the model, this finds out how."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....package.errors import first_few
from ....package.fault_types import BY_CODE, BY_NAME
from ....simulate.study.values import bounds
from ..evidence.readings import BEFORE, DURING, Item, Readings
from ..model.ensembles import Ensembles, Operated
from ..model.prior import FaultKinds, ResistancePrior
from .break_search import BreakSearch, fallen_like, may_be_a_break
from .candidates import CT_RATIO_DEVIATION, Allowance
from .outlook import Outlook
from .posterior import Posterior, posterior_of
from .ratio_test import RatioTest
from .search import Search
from .two_places import TwoPlaceSearch, as_two_places, may_be_two_places, odds_of_two_places
from .wiring import rewirings

# How often each is so, beside 1 for a model and instruments that are as described.
WRONG_CT_RATIO, WRONG_GRID, WRONG_WIRING = 0.03, 0.2, 0.002
WRONG_EARTHING = 0.5  # a coil is retuned, a resistor heats, and other feeders' capacitance is seldom in the model
REACTIVE_FAULT = 0.03  # an arc or a contact has next to no reactance; a fault in a winding, or beyond one, has some
# Beyond their fork, two faults read like no one fault. So many poorly fitting two-phase earth faults are really two.
TWO_PLACES_IF_POOR = 0.4
TRANSMISSION_KV = 60.0
WRONG_GRID_PU, UNKNOWN_GRID_PU, MOST_GRID_PU = 0.5, 2.0, 50.0  # see Allowance.boundary_pu
CT_SCORE = 5.0  # the fall in χ² from which a wrong ratio is tried
HINT_SCORE, HINT_RATIO = 2.8, 0.14  # and from which it is mentioned: taps of a CT lie at least 0.18 apart in the log
LEAST_WRONG_RATIO, GROSS_RATIO = 0.03, 0.3  # in the log; less than the first is within a CT's accuracy class
WORTH_A_NOTE = 0.2  # the probability of an explanation
BETTER_WIRED = 0.7  # a mistake in the wiring is tried if it leaves less than this share of the rough χ²
CONTRADICTION = 9.0  # χ² for each degree of freedom, from which meters may be said to disagree
FEWEST_FOR_A_RATIO = 4  # readings: any ratio fits a relay's three currents alone
MOST_METERS_TRIED = 6
MOST_WIRINGS_FITTED = 3  # of the mistakes that fit best at a first look
FALLEN_FACTOR = 20.0  # a conductor that lies on the ground has this many times the resistance of a flashover
REACTANCE = (
    "The fault seems to have a reactance of its own, as one inside a transformer or a reactor has, or to be on a line "
    "that the model lacks. The place allows for that."
)
EARTHING = (
    "The neutral's earthing differs from the model's: its resistor or coil, or the capacitance of other feeders. The "
    "place allows for that."
)
TWO_PLACES = (
    "The readings fit two earth faults at different places (a cross-country fault), or one with very unequal "
    "resistances in its phases. Neither can be placed. Any place given is for an ordinary fault."
)
MAYBE_TWO_PLACES = "It may be two earth faults at different places (a cross-country fault), which cannot be placed."
POOR_FIT = (
    "No fault in the model fits the readings closely, so any place is less sure. Check the switch state, the CT and "
    "VT ratios, and which meter this is."
)


class Explanation(NamedTuple):
    posterior: Posterior
    prior: float
    note: str


class Explained(NamedTuple):
    posterior: Posterior
    notes: tuple[str, ...]
    poorness: float = 0.0  # of the fit as the study describes it


class Explainer:
    def __init__(self, ensembles: Ensembles, kinds: FaultKinds, resistances: ResistancePrior) -> None:
        self.ensembles, self._kinds, self._resistances = ensembles, kinds, resistances
        is_transmission = ensembles.spans.voltage_kv(ensembles.feeder.circuit) >= TRANSMISSION_KV
        self._has_unmodelled = is_transmission and ensembles.uncertainty.earth_return > 0
        self._latest: tuple[Operated, tuple[Item, ...], Outlook] | None = None

    def explain(self, readings: Readings) -> Explained:
        """As the study describes it first. The rarer explanations are tried only where that leaves something over."""
        usual = self._usual_allowance(readings)
        search = self._search(readings, usual)
        as_described = posterior_of(search, readings, self._resistances)
        as_described = self._with_breaks(as_described, search.outlook, readings, usual)
        return self._with_rarer(as_described, search, readings, usual)._replace(poorness=as_described.poorness)

    def as_described(self, readings: Readings) -> Posterior:
        """Of a short circuit, with none of the rarer explanations."""
        return self._posterior(readings, self._usual_allowance(readings))

    def _with_rarer(self, as_described: Posterior, search: Search, readings: Readings, usual: Allowance) -> Explained:
        if BY_CODE[as_described.fault_type].breaks_line and not as_described.fits_poorly:
            return Explained(as_described, ())

        ratio_test = search.ratio_test()
        found = [Explanation(as_described, 1.0, "")]
        found += self._unlisted_faults(as_described, search.outlook, readings, usual)
        found += self._wrong_ratio_or_supply(as_described, ratio_test, search.outlook, readings, usual)
        # The errors that transmission lines are allowed can hide a wrong supply, so there it is always tried.
        may_free_grids = readings.has_voltage_phasors and not usual.boundary_pu
        if may_free_grids and (_all_fit_poorly(found) or usual.unmodelled):
            found.append(self._with_wrong_supply(readings, usual._replace(boundary_pu=WRONG_GRID_PU)))
        if _all_fit_poorly(found):
            found += self._rewired(readings, usual)
        if _all_fit_poorly(found):
            return self._unexplained(found, readings, usual)

        mixture, notes = _weighed(found)
        if not notes and mixture.is_on_lines and not as_described.fits_poorly:
            notes = _either_ratio_or_supply(ratio_test, readings)
        if not readings.is_from_one_meter:  # the search for two places knows nothing of what lies beyond their fork
            return _doubting_one_place(mixture, notes)
        return Explained(mixture, notes)

    def _usual_allowance(self, readings: Readings) -> Allowance:
        unknown_pu = min(UNKNOWN_GRID_PU * math.exp(self.ensembles.uncertainty.source), MOST_GRID_PU)
        return Allowance(
            boundary_pu=unknown_pu if self.ensembles.fits_supply else 0.0,
            unmodelled=readings.has_voltage_phasors and self._has_unmodelled,
        )

    def _unlisted_faults(
        self, as_described: Posterior, outlook: Outlook, readings: Readings, usual: Allowance
    ) -> list[Explanation]:
        """A fault with a reactance of its own, and one at two places. Only angles can show either."""
        if not readings.has_current_phasors:
            return []
        found = []
        has_reactance = usual.unmodelled or bounds(self.ensembles.faults.reactance_ohm)[1] > 0
        if as_described.is_strained and not has_reactance:
            allowance = usual._replace(most_reactance_ohm=self._resistances.typical_ohm)
            found.append(Explanation(self._posterior(readings, allowance), REACTIVE_FAULT, REACTANCE))
        if may_be_two_places(as_described, self.ensembles.study, outlook):
            posterior = posterior_of(TwoPlaceSearch(outlook.of_forks, readings, usual), readings, self._resistances)
            odds = odds_of_two_places(posterior.fault_type, self.ensembles.study, outlook)
            posterior = replace(posterior.doubted(1.0), fault_type=as_two_places(posterior.fault_type))
            found.append(Explanation(posterior, odds, TWO_PLACES))
        return found

    def _wrong_ratio_or_supply(
        self, as_described: Posterior, test: RatioTest | None, outlook: Outlook, readings: Readings, usual: Allowance
    ) -> list[Explanation]:
        if (
            test is None
            or len(readings.items) < FEWEST_FOR_A_RATIO
            or not (test.score > CT_SCORE or as_described.fits_poorly)
        ):
            return []
        found = [self._with_wrong_ratio(readings, usual, test.meter)]
        # To one meter, a wrong ratio and a wrong supply look much alike.
        if len(readings.current_meters) == 1 and not usual.boundary_pu and readings.current_change(test.meter).any():
            allowance = usual._replace(supply_meter=test.meter)
            found.append(self._with_wrong_supply(readings, allowance))
            if not outlook.is_effectively_earthed and len(BY_CODE[as_described.fault_type].phases) == 1:
                posterior = self._posterior(readings, allowance._replace(earthing_only=True))
                found.append(Explanation(posterior, WRONG_EARTHING, EARTHING))
        return found

    def _unexplained(self, found: list[Explanation], readings: Readings, usual: Allowance) -> Explained:
        mixture, _ = _weighed(found)
        is_contradicted = all(each.posterior.chi_squared > CONTRADICTION * each.posterior.freedom for each in found)
        if is_contradicted and (note := self._disagreement(readings, usual)):
            return Explained(mixture.doubted(1.0), (note,))
        return _doubting_one_place(mixture, (POOR_FIT,))

    def _with_breaks(self, as_shunt: Posterior, outlook: Outlook, readings: Readings, usual: Allowance) -> Posterior:
        are_listed = any(BY_NAME[name].breaks_line for name in self.ensembles.faults.types)
        if self.ensembles.spans.of_buses:
            return as_shunt
        if are_listed or may_be_a_break(readings, as_shunt, outlook):
            breaks = outlook.of_breaks
        elif (fallen := fallen_like(readings, as_shunt, self._resistances)) is not None:
            breaks = outlook.of_one_break(fallen)
        else:
            return as_shunt
        if not breaks.trials.possible.any():
            return as_shunt
        on_the_ground = self._resistances._replace(typical_ohm=FALLEN_FACTOR * self._resistances.typical_ohm)
        as_break = posterior_of(BreakSearch(breaks, readings, usual), readings, on_the_ground)
        return Posterior.mixed([as_shunt, as_break], [1.0, 1.0])[0]

    def _with_wrong_supply(self, readings: Readings, allowance: Allowance) -> Explanation:
        note = "The supply is stronger or weaker than modelled, unless a CT ratio is wrong. The place allows for that."
        return Explanation(self._posterior(readings, allowance), WRONG_GRID, note)

    def _with_wrong_ratio(self, readings: Readings, usual: Allowance, meter: str) -> Explanation:
        allowance = usual._replace(ct_meter=meter)
        posterior = self._posterior(readings, allowance)
        ratio = posterior.ct_ratio
        if abs(math.log(ratio)) > GROSS_RATIO:  # the load was misread too, so start again with the currents put right
            again = self._posterior(readings.with_currents_over(meter, ratio), allowance)
            # The density of the readings as they were: the prior of that ratio, and the Jacobian of the rescaling.
            phasors = sum(i.at == meter and i.quantity == "i_fault" and i.has_angle for i in readings.items)
            log_prior = -((math.log(ratio) / CT_RATIO_DEVIATION) ** 2) / 2
            log_jacobian = -2 * phasors * math.log(ratio)  # each has a real and an imaginary part
            posterior = replace(again, log_evidence=again.log_evidence + (log_prior + log_jacobian))
            ratio *= again.ct_ratio
        note = (
            f'Check the CT ratio at "{meter}": its currents seem to read {ratio:.2f} times what flowed. '
            "The place allows for that."
        )
        prior = WRONG_CT_RATIO / len(readings.current_meters)
        return Explanation(posterior, prior, note if abs(math.log(ratio)) > LEAST_WRONG_RATIO else "")

    def _rewired(self, readings: Readings, usual: Allowance) -> list[Explanation]:
        """The mistakes that fit best at a first look. One that still fits poorly explains nothing."""
        # The load that wrongly wired readings show is wrong too, so the first look is with every load possible.
        any_load = self.ensembles.operated(readings.where([item.quantity not in BEFORE for item in readings.items]))
        outlook = Outlook(self.ensembles, any_load, readings.items, self._kinds)
        tried, to_beat = [], BETTER_WIRED * Search(outlook, readings, usual).first_look()
        for meter in readings.current_meters[:MOST_METERS_TRIED]:
            for mistake, mended in rewirings(readings, meter):
                if mended.items == readings.items:
                    chi_squared = Search(outlook, mended, usual).first_look()
                    if chi_squared < to_beat:
                        tried.append((chi_squared, meter, mistake, mended))
        found = []
        for _, meter, mistake, mended in sorted(tried, key=lambda each: each[0])[:MOST_WIRINGS_FITTED]:
            posterior = self._posterior(mended, usual)
            if not posterior.fits_poorly:
                note = f'The readings at "{meter}" fit only if {mistake}. The place is for that: check the wiring.'
                found.append(Explanation(posterior, WRONG_WIRING, note))
        return found

    def _disagreement(self, readings: Readings, usual: Allowance) -> str:
        """A sentence, if the meters fit well without one of them, and that one fits well alone."""
        meters = readings.meters
        for meter in meters[:MOST_METERS_TRIED] if len(meters) > 1 else ():
            own = np.array([item.at == meter for item in readings.items])
            parts = [readings.where(own), readings.where(~own)]
            if all(any(item.quantity in DURING for item in part.items) for part in parts) and not any(
                self._posterior(part, usual).fits_poorly for part in parts
            ):
                others = first_few([other for other in meters if other != meter])
                return (
                    f'The readings at "{meter}" fit one fault, and those at {others} another. They may be of '
                    "different events, or a meter may be misnamed. Locate from each alone."
                )
        return ""

    def _posterior(self, readings: Readings, allowance: Allowance) -> Posterior:
        return posterior_of(self._search(readings, allowance), readings, self._resistances)

    def _search(self, readings: Readings, allowance: Allowance) -> Search:
        operated = self.ensembles.operated(readings)
        if self._latest is None or self._latest[0] is not operated or self._latest[1] != readings.items:
            self._latest = operated, readings.items, Outlook(self.ensembles, operated, readings.items, self._kinds)
        return Search(self._latest[2], readings, allowance)


def _all_fit_poorly(found: list[Explanation]) -> bool:
    return all(each.posterior.fits_poorly for each in found)


def _doubting_one_place(posterior: Posterior, notes: tuple[str, ...]) -> Explained:
    """The worse a two-phase earth fault fits, the likelier it is to be two faults."""
    likeliest = BY_CODE[posterior.fault_type]
    if len(likeliest.phases) != 2 or not likeliest.earthed or not posterior.is_strained:
        return Explained(posterior, notes)
    share = TWO_PLACES_IF_POOR * posterior.poorness
    if share > WORTH_A_NOTE and TWO_PLACES not in notes:
        notes += (MAYBE_TWO_PLACES,)
    return Explained(posterior.doubted(share), notes)


def _weighed(found: list[Explanation]) -> tuple[Posterior, tuple[str, ...]]:
    """Their mixture by Bayes' rule, and the notes of those that are likely and fit well."""
    mixture, shares = Posterior.mixed([each.posterior for each in found], [each.prior for each in found])
    likely = (each for each, share in zip(found, shares, strict=True) if share > WORTH_A_NOTE)
    return mixture, tuple(dict.fromkeys(each.note for each in likely if each.note and not each.posterior.fits_poorly))


def _either_ratio_or_supply(test: RatioTest | None, readings: Readings) -> tuple[str, ...]:
    """One meter cannot tell the two apart, where the supply is known no better than the ratio is wrong."""
    if test is None or test.score <= HINT_SCORE or abs(math.log(test.ratio)) < HINT_RATIO:
        return ()
    if len(readings.current_meters) > 1 or not readings.has_voltage_phasors:
        return ()
    supply, place = ("weaker", "nearer") if test.ratio < 1 else ("stronger", "farther out")
    return (
        f'The current at "{test.meter}" is {test.ratio:.2f} times what the sag suggests. The place takes the supply to '
        f"be {supply} than modelled. Check the CT ratio: if that is wrong instead, the fault is {place}.",
    )
