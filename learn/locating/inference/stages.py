"""Several stages of one event: a fault that spreads to other phases, or that is still there at a reclose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model.spans import Spans
from .posterior import Posterior

SAME_PLACE = 0.9  # how often a later stage is where the first was
# The stages share the errors of the model and of the instruments, so the others together count for only this much of
# one independent reading.
FURTHER_WEIGHT = 0.4


def combined(stages: Sequence[Posterior], spans: Spans) -> tuple[Posterior, list[int]]:
    """The first stage's posterior, sharpened by those that are at the same place; and which stages are not."""
    first = stages[0]
    inside = first.mass.sum()
    if len(stages) == 1 or not inside:
        return first, []
    prior = np.broadcast_to(spans.weight[:, None] * spans.inside[:, None], first.mass.shape)
    prior = np.maximum(prior / prior.sum(), 1e-300)
    together, apart, belief = [first.mass / inside], [], 1.0
    for number, stage in enumerate(stages[1:], 1):
        if not stage.is_on_lines:
            continue
        own = stage.mass / stage.mass.sum()
        odds = SAME_PLACE / (1 - SAME_PLACE) * (together[0] * own / prior).sum()
        if odds > 1:
            together.append(own)
            belief = min(belief, odds / (1 + odds))
        else:
            apart.append(number)
    if len(together) == 1:
        return first, apart

    together.sort(key=lambda mass: -(mass**2 / prior).sum())  # the sharpest first
    mass = together[0] * (first.mass > 0)
    for other in together[1:]:
        mass *= (other / prior) ** (FURTHER_WEIGHT / (len(together) - 1))
    if not mass.any():
        return first, apart
    return replace(first, mass=belief * inside * mass / mass.sum() + (1 - belief) * first.mass), apart
