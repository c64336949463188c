"""Keeping freed memory for the next block.

glibc hands large arrays back to the system, and faulting them in again takes as long as solving. What is large is set
by two thresholds, which rise by themselves as a program frees larger arrays: see M_MMAP_THRESHOLD in mallopt(3).
"""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them
_HIGHEST_BYTES = 32 * 2**20  # that the second rises to; the first is twice it


@cache
def keep_freed_memory() -> None:
    """Fix the thresholds at their highest. That overrides the process's settings: for our commands and workers only."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, _HIGHEST_BYTES)
        mallopt(_TRIM_THRESHOLD, 2 * _HIGHEST_BYTES)


@cache
def free_a_large_array() -> None:
    """Let the thresholds rise as any use of a large array would. Whatever the process has set for itself stands."""
    bytes(_HIGHEST_BYTES - 2**20)  # never touched, so it costs microseconds; a second would have to be cleared
