from .diagnosis import Diagnosis as Diagnosis
from .diagnosis import diagnose as diagnose
from .reading import read_record as read_record
from .record import Channel as Channel
from .record import Record as Record
