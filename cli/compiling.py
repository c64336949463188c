"""Telling the user why the first run is slow."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Announcer(event.Listener):
    said = False

    def on_start(self, event: event.Event) -> None:
        if not _Announcer.said:
            _Announcer.said = True
            print("faultsweep: compiling the solver for this computer; only the first run waits.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def announce() -> Iterator[None]:
    """Say so once, on stderr, if anything has to be compiled inside the block."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
