"""What the meters read before and during each event: the input of every model."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np

from ..package.arguments import wrong_argument
from ..package.arrays import Complex
from ..package.errors import InputError

ARRAYS = ("v_pre", "i_pre", "v_fault", "i_fault")


@dataclass(frozen=True, eq=False)
class Phasors:
    """RMS volts to earth and amperes, each (event, meter, phase), in primary values and any angle reference.

    A meter's readings before and during an event share one reference. A phase that it lacks reads 0.

    Args:
        v_pre: complex volts before the event.
        i_pre: complex amperes before it, from the meter's bus into its element; at a source, into the network.
        v_fault: complex volts during it.
        i_fault: complex amperes during it.

    Example:
        events = Phasors.from_database(database)
        first_ten = events[:10]
    """

    v_pre: Complex
    i_pre: Complex
    v_fault: Complex
    i_fault: Complex

    def __post_init__(self) -> None:
        for name in ARRAYS:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        if len({array.shape for array in self.arrays}) > 1:
            shapes = ", ".join(f"{name} is {getattr(self, name).shape}" for name in ARRAYS)
            raise InputError(f"Phasors: {shapes}. Expected one shape: give each event its own pre-fault row.")

    @classmethod
    def from_database(cls, database: Any) -> Self:
        """Every case of `database`, read into memory. It is a `Database`, a selection from one, or a path."""
        from ..simulate import Database

        if isinstance(database, str | PathLike):
            with Database(database) as opened:
                return cls.from_database(opened)
        if not isinstance(database, Database | Mapping):
            raise wrong_argument("database", database, "a Database, a path, or a batch from stream")
        return cls(*(database[name] for name in ARRAYS))

    @property
    def arrays(self) -> tuple[Complex, Complex, Complex, Complex]:
        """v_pre, i_pre, v_fault and i_fault."""
        return self.v_pre, self.i_pre, self.v_fault, self.i_fault

    @property
    def shape(self) -> tuple[int, ...]:
        """(event, meter, phase)."""
        return self.v_pre.shape

    def __len__(self) -> int:
        return len(self.v_pre)

    def __getitem__(self, events: Any) -> Self:
        """Some of the events, by slice, indices or mask. One index gives a batch of one."""
        if isinstance(events, int | np.integer):
            events = [events]
        if isinstance(events, np.ndarray) and events.ndim == 1 and events.dtype.kind == "i":
            return type(self)(*(array.take(events, axis=0) for array in self.arrays))  # four times as quick
        return type(self)(*(array[events] for array in self.arrays))

    def at_meters(self, meters: Any) -> Self:
        """The same events as only some of the meters saw them, by slice or indices."""
        return type(self)(*(array[:, meters] for array in self.arrays))


def _checked(name: str, value: Any) -> Complex:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"Phasors: the rows of {name} differ in length. Expected (event, meter, 3).") from None
    if array.ndim != 3 or array.shape[1] == 0 or array.shape[2] != 3:
        raise InputError(
            f"Phasors: {name} has shape {array.shape}. Expected (event, meter, 3): for one event at one meter, "
            "reshape it to (1, 1, 3)."
        )
    if array.dtype.kind != "c":
        if array.dtype.kind not in "iuf" or array.any():
            raise InputError(
                f"Phasors: {name} holds {array.dtype} values. Expected complex ones: magnitude * exp(1j * angle_rad)."
            )
        array = array.astype(np.complex64)
    if not np.isfinite(array).all():
        event, meter, phase = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"Phasors: {name}[{event}, {meter}, {phase}] is {array[event, meter, phase]}. Expected a finite number: "
            "leave that event out, or write 0 for a phase that the meter lacks."
        )
    return array
