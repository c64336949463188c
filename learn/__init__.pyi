from .instruments import EXACT as EXACT
from .instruments import METERING as METERING
from .instruments import PROTECTION as PROTECTION
from .instruments import Instruments as Instruments
from .phasors import Phasors as Phasors
