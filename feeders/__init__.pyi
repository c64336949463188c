from .builtin import dg66 as dg66
from .builtin import rural75 as rural75
from .circuit import Circuit as Circuit
from .errors import InputError as InputError
from .reading import read_feeder as read_feeder
