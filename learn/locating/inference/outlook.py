"""An ensemble as one set of instruments sees it: the residuals that any trial fault would leave."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ..evidence.readings import DURING, FLAGS, Item
from ..model.boundary import boundary_buses, boundary_injections
from ..model.ensemble import Injections
from ..model.ensembles import Ensembles, Operated
from ..model.prediction import TrialFaults, predict
from ..model.prior import FaultKinds
from ..model.reserves import reserve_shapes
from ..model.responses import KEEPS_POWER, OWN_MODEL, SWEPT
from .indicators import Indicators
from .openings import Openings
from .residuals import Measured, Residuals
from .trials import forks_of, trials_of

# Real loads lie somewhere among the three behaviours. Each share is normal: (mean, standard deviation).
OWN_MODEL_SHARE = (0.6, 0.45)
KEEPS_POWER_SHARE = (0.15, 0.3)
# The rest scale with the load's spread, which says how well the loads are known. They are for a spread of 1.
REACTIVE_SHARE = 0.8  # reactive power follows the voltage otherwise than active power does
GROUP_SHARE = 0.7  # each group differs from the others
INVERTER_SHARE = 1.5  # of an inverter's current in a deep sag: some cease, and some give reactive current
DEEP_SAG = 0.3
APPROXIMATION = 0.01  # of all that the loads and inverters add to a reading: the error of working that out
STRADDLING = 0.2  # likewise, where a group of them may lie partly behind one meter and partly behind another
REMOTENESS_STEP = 0.15  # in the logarithm of a line's impedance
NEAR_SHARE = 0.2  # of the supply's impedance: in less line than this, the errors hardly matter
EFFECTIVELY_EARTHED = 2.0  # the most |Z0 + 2·Z1| / |3·Z1| at the supply, which is X0 = 4·X1
METERED_SHARE = 0.2  # of a fault's current: a meter that carries less hardly sees it
MOST_EARTH_RETURN = 3.0  # a line's impedance with an earth return, over that without
PATTERNS = 4  # random patterns that stand for all the groups' own errors


class Outlook:
    def __init__(self, ensembles: Ensembles, operated: Operated, items: Sequence[Item], kinds: FaultKinds) -> None:
        self.kinds, self.trials = kinds, trials_of(operated, ensembles, kinds)
        self.ensembles, self.operated, self.ensemble = ensembles, operated, operated.ensemble
        self.is_flag = np.array([item.quantity in FLAGS for item in items], bool)
        measured = [item for item in items if item.quantity not in FLAGS]
        instrumented = ensembles.feeder.instrumented
        self.residuals = Residuals(measured, instrumented, ensembles.instruments, ensembles.uncertainty.sag_pu)
        self.transfers = self.ensemble.transfers(self.residuals.signals)
        self.indicators = Indicators([item for item in items if item.quantity == "indicator"], self.ensemble)
        opened = [item for item in items if item.quantity == "opened"]
        self.openings = Openings(opened, self.ensemble, ensembles.spans) if opened else None
        meters = {item.at for item in measured if item.quantity == "i_fault"}
        self._groups_straddle_meters = len(meters) > 1 and not ensembles.is_exacting
        signals = len(self.residuals.signals)
        self.no_boundary = Injections(
            np.zeros((len(self.ensemble), len(self.ensemble.nodes), 0), complex),
            np.zeros((len(self.ensemble), signals, 0), complex),
            np.zeros((0, ensembles.feeder.network.nodal.earth + 1), complex),
        )

    @cached_property
    def boundary(self) -> Injections:
        items = self.residuals.items
        meters = dict.fromkeys(item.at for item in items if item.quantity in DURING and item.is_current)
        buses = boundary_buses(self.ensembles.feeder, list(meters))
        return boundary_injections(self.ensemble, buses, self.residuals.signals)

    @cached_property
    def of_breaks(self) -> "Outlook":
        """The same, with the kinds that break a line in place of the short circuits."""
        other = copy(self)
        other.kinds = self.ensembles.break_kinds
        other.trials = trials_of(self.operated, self.ensembles, other.kinds, self.trials.possible @ self.kinds.weight)
        return other

    def of_one_break(self, code: int) -> "Outlook":
        """As `of_breaks`, with only the breaks of this type tried."""
        other = copy(self.of_breaks)
        other.break_rise = self.of_breaks.break_rise  # worked out once for all events
        is_wanted = other.kinds.code == code
        span, kind = other.trials.pilots
        pilots = span[is_wanted[kind]], kind[is_wanted[kind]]
        other.trials = other.trials._replace(possible=other.trials.possible & is_wanted, pilots=pilots)
        return other

    @cached_property
    def of_forks(self) -> "Outlook":
        """The same, with only the places where the two legs of a cross-country fault may part."""
        other = copy(self)
        is_wanted = self.ensembles.spans.inside & self._is_metered
        other.kinds, other.trials = forks_of(self.trials, self.operated, is_wanted, self.kinds)
        return other

    @property
    def _is_metered(self) -> Mask:
        """(span,): whether a fault there draws its current through a meter, and not along some other feeder."""
        is_current = [signal.part is not None for signal in self.residuals.signals]
        share = abs(self.transfers.fall[0][:, is_current]).max(axis=1, initial=0)
        return share[self.ensemble.thevenins.nodes[self.ensembles.spans.site]].max(axis=1) > METERED_SHARE

    @cached_property
    def nearest_span(self) -> int:
        """Of the study's, to the supply."""
        return int(np.where(self.ensembles.spans.inside, self.operated.phase_loop_ohm, np.inf).argmin())

    @property
    def is_effectively_earthed(self) -> bool:
        operated, nearest = self.operated, self.nearest_span
        return bool(operated.earth_loop_ohm[nearest] < EFFECTIVELY_EARTHED * operated.phase_loop_ohm[nearest])

    @cached_property
    def line_ohm(self) -> Real:
        """(span,): about that of one phase with its earth return, from the supply.

        It is bounded by that without, since two networks that are not earthed differ far more in their capacitance.
        """
        operated, nearest = self.operated, self.nearest_span
        without_earth_ohm = abs(operated.phase_loop_ohm - operated.phase_loop_ohm[nearest])
        return np.minimum(abs(operated.own_ohm - operated.own_ohm[nearest]), MOST_EARTH_RETURN * without_earth_ohm)

    @cached_property
    def remoteness(self) -> Index:
        """(span,): equal for the study's spans that have about the same impedance between them and the supply."""
        operated, nearest, inside = self.operated, self.nearest_span, self.ensembles.spans.inside
        steps = np.log1p(self.line_ohm / (NEAR_SHARE * operated.phase_loop_ohm[nearest])) / REMOTENESS_STEP
        return np.where(inside, steps.astype(int), -1 - np.arange(len(inside)))

    @cached_property
    def break_rise(self) -> Complex:
        return self.operated.breaks.signal_rise(self.residuals.signals)

    @cached_property
    def _response_injections(self) -> Injections:
        assert self.operated.responses is not None
        return self.operated.responses.injections(self.residuals.signals)

    @cached_property
    def _patterns(self) -> Complex:
        assert self.operated.responses is not None
        turns = np.random.default_rng(0).random((PATTERNS, len(self.operated.responses)))
        return np.exp(2j * np.pi * turns) / np.sqrt(PATTERNS)

    def residuals_of(
        self, measured: Measured, faults: TrialFaults, injections: Injections, gains: Real, members: int = 1
    ) -> Real:
        """(row, member, residual)."""
        during, _ = predict(self.ensemble.thevenins, self.transfers, injections, faults, members)
        return measured.residuals_of(self.transfers.before, during, gains)

    def healthy_residuals(self, measured: Measured) -> Real:
        """(member, residual), had there been no fault."""
        before = self.transfers.before
        return measured.residuals_of(before, before[None], np.ones((1, len(measured.values))))[0]

    def response_errors(
        self, measured: Measured, faults: TrialFaults, boundary: Injections, gains: Real, linear: Real
    ) -> tuple[Real, Real]:
        """What the loads and inverters add to the residuals `linear` (row, residual): its mean (row, residual), and
        its covariance (row, residual, residual)."""
        responses = self.operated.responses
        if responses is None:
            return np.zeros_like(linear), np.zeros((1, 1, 1))
        extra, x = responses.extras(faults, boundary)
        swept, keeps_power = extra[:, [SWEPT]], extra[:, [KEEPS_POWER]] - extra[:, [SWEPT]]
        spread = self.ensembles.conditions.load_spread
        sag = np.minimum(abs(1 - x[:, [SWEPT]]) / DEEP_SAG, 1)
        own_error = np.where(responses.is_inverter, INVERTER_SHARE * sag, GROUP_SHARE * keeps_power)
        departures = np.concatenate([1j * REACTIVE_SHARE * keeps_power, own_error * self._patterns], axis=1)
        tried = np.concatenate([extra, swept + spread * departures], axis=1) if spread else extra
        shares = np.full((tried.shape[1], 1), self.ensembles.uncertainty.load_response)
        if responses.is_reserve.any():
            tried = np.concatenate([tried, swept + self._reserve_errors(x[:, [SWEPT]], responses.is_reserve)], axis=1)
            shares = np.vstack([shares, np.ones((tried.shape[1] - len(shares), 1))])

        count = tried.shape[1]
        repeated = faults.repeated(count)
        repeated = repeated._replace(amounts=np.hstack([repeated.amounts, tried.reshape(-1, len(responses))]))
        injections = (
            boundary.joined(self._response_injections) if len(boundary.everywhere) else self._response_injections
        )
        found = self.residuals_of(measured, repeated, injections, gains.repeat(count, axis=0))
        found = found.reshape(len(linear), count, -1)
        changes = shares * (found - found[:, [SWEPT]])
        mean = found[:, SWEPT] - linear
        added_squared = (mean**2 + changes[:, OWN_MODEL] ** 2) @ self.residuals.same_item
        for behaviour, (share, deviation) in ((OWN_MODEL, OWN_MODEL_SHARE), (KEEPS_POWER, KEEPS_POWER_SHARE)):
            mean += share * changes[:, behaviour]
            changes[:, behaviour] *= deviation
        covariance = changes.swapaxes(1, 2) @ changes
        variance = np.einsum("rii->ri", covariance)
        if self._groups_straddle_meters:
            variance += STRADDLING**2 * (mean**2 + variance) @ self.residuals.same_item
        variance += APPROXIMATION**2 * added_squared
        return mean, covariance

    def _reserve_errors(self, x: Complex, is_reserve: Mask) -> Complex:
        """(row, shape, group), from each group's `x` (row, 1, group)."""
        shapes = reserve_shapes(is_reserve.sum() // 2)
        errors = np.zeros((len(x), len(shapes), len(is_reserve)), complex)
        sag = abs(1 - x[..., is_reserve]).clip(min=1e-12)
        errors[..., is_reserve] = shapes * np.minimum(self.ensembles.support_gain * sag, 1)
        return errors
