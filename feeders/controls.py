"""Tap changers and capacitor controls, as data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sensor:
    """What a control measures: volts to earth at some nodes, and amperes from some nodes into one element."""

    voltage_nodes: tuple[int, ...]
    element: str
    current_nodes: tuple[int, ...]


@dataclass(frozen=True)
class Regulator:
    name: str
    sensor: Sensor


@dataclass(frozen=True)
class CapacitorControl:
    name: str
    sensor: Sensor


Control = Regulator | CapacitorControl
