"""The kinds of fault and of event, in the order in which a database numbers them."""

FAULT_TYPES = ("AG", "BG", "CG", "AB", "BC", "CA", "ABG", "BCG", "CAG", "ABC", "ABCG", "none")
THE_TEN = FAULT_TYPES[:10]
NO_FAULT = FAULT_TYPES.index("none")
EVENT_KINDS = ("fault", "load", "capacitor", "generator")


def faulted_phases(name: str) -> tuple[int, ...]:
    """0, 1 and 2 for a, b and c, in the order of the name."""
    return tuple("ABC".index(letter) for letter in name if letter in "ABC")
