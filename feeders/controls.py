"""Tap changers and capacitor controls, as data."""

from dataclasses import dataclass
from typing import Literal

NO_COLUMN = -1  # stands for earth
Pick = Literal["max", "min", "mean"]
Quantity = Literal["current", "voltage", "kvar", "power_factor"]


@dataclass(frozen=True)
class Sensor:
    """What a control measures: volts to earth at some nodes, and amperes from some nodes into one element.

    `voltage_nodes` begins with `current_nodes`, so that the two give the power into that terminal.
    """

    voltage_nodes: tuple[int, ...]
    element: str
    current_nodes: tuple[int, ...]


@dataclass(frozen=True)
class Instrument:
    """A voltage or current transformer on one or more phases, each the difference of two columns of a Sensor."""

    columns: tuple[tuple[int, int], ...]
    ratio: float
    pick: Pick = "max"


@dataclass(frozen=True)
class Target:
    """What a regulator holds, in volts behind its voltage transformer."""

    voltage_v: float
    band_v: float  # the whole width
    r_v: float = 0.0  # line-drop compensation, at the rated current of the current transformer
    x_v: float = 0.0
    z_v: float = 0.0  # the same on magnitudes alone; replaces r_v and x_v


@dataclass(frozen=True)
class Reversal:
    """What a regulator does once more than `threshold_w` flows backwards, and until as much flows forwards.

    "source": regulates its source side. "load": goes on regulating its load side. "neutral": runs to tap 1.
    """

    action: Literal["source", "load", "neutral"]
    target: Target
    threshold_w: float
    delay_s: float
    neutral_delay_s: float
    at_start: bool


@dataclass(frozen=True)
class Regulator:
    name: str
    sensor: Sensor
    setting: int  # row of Circuit.settings: the tap, as a ratio
    winding: Instrument  # the voltage of the sensed winding
    current: Instrument  # on the same phases
    target: Target
    tap_per_v: float  # the change of tap that raises the sensed voltage by one volt
    step: float
    min_tap: float
    max_tap: float
    most_steps: int  # in one move
    delay_s: float
    inverse_time: bool = False
    limit_v: float = 0.0  # the highest voltage at the winding; 0 for no limit
    remote: Instrument | None = None  # regulates another bus, without compensation or reversal
    reversal: Reversal | None = None


@dataclass(frozen=True)
class CapacitorControl:
    """`on` and `off` are in the unit of `quantity`. Power factor runs from 0 (lagging) through 1 to 2 (leading)."""

    name: str
    sensor: Sensor
    steps: tuple[int, ...]  # rows of Circuit.settings, in the order of closing
    quantity: Quantity
    on: float
    off: float
    voltage: Instrument
    current: Instrument
    on_delay_s: float
    off_delay_s: float
    dead_time_s: float = 0.0  # a bank that has been opened waits this much longer to close
    opened_at_start: bool = False
    override_v: tuple[float, float] | None = None  # closes below the first, opens above the second
    least_kvar: tuple[float, float] = (0.0, 0.0)  # on power factor: the flow that the first step, and a later, needs


Control = Regulator | CapacitorControl
