"""The queue in which a control's action waits for its delay, in many conditions at once."""

import numpy as np

from ....package.arrays import Index, Mask, Real

MOST_MOVES = 64  # twice a regulator's whole range, a step at a time; a control that needs more is hunting
NEVER = np.inf


class QueuedAction:
    """One action of one control. It keeps the delay with which it joined the queue, as in OpenDSS."""

    def __init__(self, conditions: int) -> None:
        self._due_s = np.full(conditions, NEVER)
        self._moves = np.zeros(conditions, int)

    @property
    def hunting(self) -> Mask:
        """(condition,): it has been taken so often that it is now held."""
        return self._moves >= MOST_MOVES

    def update(self, rows: Index, wanted: Mask, delay_s: Real | float) -> Real:
        """In the conditions `rows`, join the queue where `wanted` and leave it elsewhere. Returns when it is due."""
        queued_s = self._due_s[rows]
        due_s = np.where(queued_s < NEVER, queued_s, delay_s)
        self._due_s[rows] = due_s = np.where(wanted & (self._moves[rows] < MOST_MOVES), due_s, NEVER)
        return due_s

    def pop(self, rows: Index, now_s: Real) -> Index:
        """Those of the conditions `rows` in which it is due by `now_s`. There it leaves the queue."""
        due = rows[self._due_s[rows] <= now_s]
        self._due_s[due] = NEVER
        self._moves[due] += 1
        return due
