"""The queue in which a control's action waits for its delay."""

import numpy as np

from ..numerics.compiling import Record, inlined

MOST_MOVES = 64  # twice a regulator's whole range, a step at a time; a control that needs more is hunting
NEVER = np.inf

# One action of one control, in one condition. It starts as all 0.
ACTION = np.dtype([("delay_s", float), ("times_taken", np.int32), ("is_queued", bool)], align=True)


@inlined
def update_queue(action: Record, is_wanted: bool, delay_s: float) -> float:
    """Join the queue if `is_wanted`, and otherwise leave it. Returns when the action is due.

    It keeps the delay with which it joined, as in OpenDSS.
    """
    if not action.is_queued:
        action.delay_s = delay_s
    action.is_queued = is_wanted and action.times_taken < MOST_MOVES
    return action.delay_s if action.is_queued else NEVER


@inlined
def take_if_due(action: Record, now_s: float) -> bool:
    """Whether the action is due by `now_s`. If so, it leaves the queue."""
    is_due = action.is_queued and action.delay_s <= now_s
    if is_due:
        action.is_queued = False
        action.times_taken += 1
    return is_due
