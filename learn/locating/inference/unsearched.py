"""Types that a study may list, and that cannot be placed. Each may read like a short circuit at some other place."""

from ....package.errors import first_few
from ....package.fault_types import BY_CODE, BY_NAME
from ....simulate.study.keys import Study
from ..evidence.readings import Readings
from ..model.prior import UNLISTED_TYPE, commonness
from .posterior import Posterior

UNSEARCHED = {"cross-country": "two earth faults at different places", "neutral": "a fault to the neutral"}
UNSEEN_CROSS_COUNTRY = 0.2  # the share whose two places are about equally far out, which two_places.py cannot see


def doubting_unsearched(posterior: Posterior, study: Study, readings: Readings) -> tuple[Posterior, tuple[str, ...]]:
    """The listed types that could pass for the likeliest one take their prior share, as unexplained; and a note.

    A good fit is no evidence against them, except that current phasors show most cross-country faults.
    """
    found, listed = BY_CODE[posterior.fault_type], study.faults.types
    alike = [BY_NAME[name] for name in listed if BY_NAME[name].family in UNSEARCHED]
    alike = [each for each in alike if set(each.phases) == set(found.phases)]
    if not alike or found.family != "shunt":
        return posterior, ()
    own = commonness(found, study) if found.name in listed else UNLISTED_TYPE
    others = sum(commonness(each, study) for each in alike)
    if alike[0].family == "cross-country" and readings.has_current_phasors:
        others *= UNSEEN_CROSS_COUNTRY
    kept = own / max(own + others, 1e-300)
    note = (
        f"The study also has {first_few(each.name for each in alike)}: {UNSEARCHED[alike[0].family]}, which can read "
        f"like this {found.name} and cannot be placed. Any place given holds only if the fault is {found.name}."
    )
    return posterior.doubted(1 - kept), (note,)
