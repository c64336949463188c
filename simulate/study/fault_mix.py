"""Settling the keys of `[faults]` that depend on each other: `per_condition`, `shares`, and values by type."""

from collections.abc import Mapping
from dataclasses import fields, replace

from ...feeders.circuit import Circuit
from ...package.errors import InputError, first_few
from ...package.fault_types import BY_CODE, BY_NAME, THE_TEN
from .keys import Faults
from .values import entry_for, kind_of


def with_mix(faults: Faults) -> Faults:
    """`faults`, with only the types that have a share; unless its keys contradict each other."""
    if faults.per_condition is not None and faults.repeats != 1:
        raise InputError("[faults] has both per_condition and repeats. Leave repeats out, and raise per_condition.")
    if faults.shares is not None:
        if faults.per_condition is None:
            raise InputError("[faults] shares is for faults drawn at random. Add per_condition, or leave shares out.")
        faults = _with_shares(faults, faults.shares)
    _refuse_idle_keys(faults)
    for key in fields(faults):
        value = getattr(faults, key.name)
        types = [name for name in faults.types if key.name == "shares" or BY_NAME[name].has_resistance]
        if isinstance(value, Mapping) and (lacking := [name for name in types if not entry_for(value, name)]):
            raise InputError(
                f"[faults] {key.name} has no entry for {first_few(lacking)}. Add one for each type, or for its kind, "
                f"such as {kind_of(lacking[0])}; or change types."
            )
    return faults


def _refuse_idle_keys(faults: Faults) -> None:
    """A key that nothing in the study would use is a mistake; and so is a model that cannot solve one of its types."""
    plain = Faults()
    types = [BY_NAME[name] for name in faults.types]
    has_pair = any(each.family == "cross-country" for each in types)
    needs = {
        "arc_volts": (faults.model != plain.model, 'model = "arc" or "high_impedance"'),
        "second_buses": (has_pair, 'a cross-country type, such as "AG+BG"'),
        "second_resistance_ohm": (has_pair, 'a cross-country type, such as "AG+BG"'),
        "inverter_k_factor": ("reactive_support" in faults.inverter_model, 'inverter_model = "reactive_support"'),
        "inverter_cease_pu": ("ceasing" in faults.inverter_model, 'inverter_model = "ceasing"'),
        "inverter_impedance_pu": ("grid_forming" in faults.inverter_model, 'inverter_model = "grid_forming"'),
    }
    for key, (is_met, need) in needs.items():
        if not is_met and getattr(faults, key) != getattr(plain, key):
            raise InputError(f"[faults] {key} does nothing without {need}. Add that, or leave {key} out.")
    if "iec60909" in faults.inverter_model and (breaks := [each.name for each in types if each.breaks_line]):
        raise InputError(
            f'[faults] inverter_model = "iec60909" is for short circuits, and types has {first_few(breaks)}. '
            "Give the open conductors a study of their own."
        )


def refuse_idle_inverter_model(faults: Faults, circuit: Circuit) -> None:
    """Whoever chooses a model expects it to act, and may have generators that were not read as inverters."""
    if faults.inverter_model != Faults.inverter_model and all(each.kind != "inverter" for each in circuit.devices):
        raise InputError(
            "[faults] inverter_model does nothing, since the feeder has no inverter. Leave it out, or add one: an sgen "
            "or storage in pandapower; a PVSystem, Storage or Generator of model 7 in OpenDSS."
        )


def _with_shares(faults: Faults, shares: Mapping[str, float]) -> Faults:
    """With `types` left at all ten, the shares say which types there are."""
    types = faults.types
    if types == THE_TEN:
        types = tuple(each.name for each in BY_CODE if each.is_fault and entry_for(shares, each.name))
    types = tuple(name for name in types if shares.get(entry_for(shares, name) or "") != 0)
    used = {entry_for(shares, name) for name in types}
    if unused := [name for name, share in shares.items() if share and name not in used]:
        raise InputError(
            f"[faults] shares gives a share to {first_few(unused)}, but no type of the study is left to take it. "
            "Leave types out, or remove that share."
        )
    if not types:
        raise InputError("[faults] shares gives no type a share above 0. Write, say, { LG = 0.8, LL = 0.2 }.")
    return replace(faults, types=types, shares={name: share for name, share in shares.items() if share})
