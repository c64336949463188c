"""The findings of `duty` in words, for the command and for its page."""

from ....feeders.circuit import LOW_VOLTAGE_KV
from ....package.errors import first_few
from .grading import ROUNDING_S
from .result import Duty, Finding, Kind

HEADINGS: dict[Kind, str] = {
    "blind": "Blind spots",
    "unprotected": "Unprotected",
    "miscoordination": "Miscoordination",
    "sympathetic": "Sympathetic trips",
    "overload": "Picks up on load",
    "narrow_margin": "Narrow margins",
    "fuse_saving": "Fuse saving",
}
MEANINGS: dict[Kind, str] = {
    "blind": "nothing opens for good, since the fault draws too little through the devices that feed it",
    "unprotected": "nothing opens, since there is no device between the grid and the fault",
    "miscoordination": "a device upstream opens no later than the nearest one, on the first shot or the last",
    "sympathetic": "a device that does not feed the fault from the grid opens first",
    "overload": "the device would open with no fault",
    "narrow_margin": "on the last shot, a device upstream follows the nearest one by less than the grading margin",
    "fuse_saving": "a recloser's fast shot comes first, and its last shot leaves the fault to the nearest device",
}
MOST_NAMES = 4  # of the places of one stretch


def finding_in_words(duty: Duty, finding: Finding) -> str:
    """One sentence, which leaves the kind to its heading."""
    state = f' In switch state "{finding.switching}".' if len(duty.study.conditions.switching) > 1 else ""
    if finding.kind == "overload":
        return f"{finding.device}.{state}"
    if finding.kind == "narrow_margin":
        lead = f"only {finding.lead_s:.2g} s after" if finding.lead_s > ROUNDING_S else "no later than"
        what = f"{finding.device} opens {lead} {finding.nearest}"
    elif finding.device:
        what = f"{finding.device} opens" + (f" before {finding.nearest}" if finding.nearest else "")
    else:
        what = f"{finding.nearest} does not open" if finding.nearest else "nothing opens"
    distance = _span(f"{finding.from_km:.2f}", f"{finding.to_km:.2f}")
    current = _span(f"{finding.least_a:,.0f}", f"{finding.greatest_a:,.0f}")
    resistance = f" from {finding.resistance_ohm:.3g} ohm" if finding.resistance_ohm > 0 else ""
    faults = f"{' '.join(finding.fault_types)}{resistance} ({current} A)"
    cause = " Generation causes some or all of it." if finding.by_generation else ""
    level = f", at {finding.voltage_kv:.3g} kV" if finding.voltage_kv < LOW_VOLTAGE_KV else ""
    return f"{places_in_words(finding)}, {distance} km out{level}: {what} for {faults}.{cause}{state}"


def places_in_words(finding: Finding) -> str:
    """The first few of its buses and lines."""
    named = ("bus", "buses", finding.buses), ("line", "lines", finding.lines)
    words = [
        f"{one if len(names) == 1 else many} {first_few(names, MOST_NAMES)}" for one, many, names in named if names
    ]
    return "; ".join(words)


def no_findings_in_words(duty: Duty) -> str:
    """Why there are none."""
    if duty.unmodelled:
        devices = " or ".join(f'"{name}" ({reason})' for name, reason in duty.unmodelled.items())
        return (
            f"The protection was not checked, since we cannot tell when {devices} opens. "
            f"To check the other devices alone, add --ignore {next(iter(duty.unmodelled))}."
        )
    if not duty.devices:
        return "The feeder has no fuse, recloser or relay to check. Name a table of them with --devices."
    return "Every fault of the study is cleared by the device nearest to it."


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"
