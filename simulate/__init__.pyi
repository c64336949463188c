from .database import Database as Database
from .fault_types import FAULT_TYPES as FAULT_TYPES
from .study import Study as Study
from .study_reader import load_study as load_study
from .study_reader import make_study as make_study
from .sweep import simulate as simulate
