"""HDF5's Fletcher-32, several times faster than the library's own and without its lock."""

from collections.abc import Sequence

import numpy as np

from ....package.arrays import Index
from ...solver.numerics.compiling import inlined, kernel

MODULUS = 65535
STRETCH = 16384  # words summed between reductions, so that nothing overflows
CHUNKS_A_CALL = 16  # after each call of a kernel, a thread must wait for Python's lock again
_NO_PAIRS = np.frombuffer(b"", "<u4")


def fletcher32(chunks: Sequence[memoryview], sizes: Sequence[int]) -> list[bytes]:
    """The four bytes that follow each chunk of that size, which holds these bytes and then zeros."""
    pairs = [np.frombuffer(chunk.toreadonly(), "<u4", len(chunk) // 4) for chunk in chunks]
    pairs += [_NO_PAIRS] * (-len(pairs) % CHUNKS_A_CALL)
    words = np.array([(size + 1) // 2 for size in sizes])
    sums = np.empty((len(chunks), 3), np.int64)
    for start in range(0, len(chunks), CHUNKS_A_CALL):
        some = slice(start, start + CHUNKS_A_CALL)
        _sum_each(tuple(pairs[some]), words[some], sums[some])
    return [
        _finished(chunk, count, *each) for chunk, count, each in zip(chunks, words.tolist(), sums.tolist(), strict=True)
    ]


def _finished(chunk: memoryview, words: int, first: int, second: int, any_set: int) -> bytes:
    """The checksum, from the sums over all but the chunk's last few bytes."""
    for at in range(len(chunk) // 4 * 4, len(chunk)):
        value = chunk[at] << 8 * (at % 2)
        first += value
        second += (words - at // 2) * value
        any_set |= value > 0
    # HDF5 reads its words big-endian, which multiplies them by 256; and its sums are 0 only when all the data is.
    first = first * 256 % MODULUS or MODULUS * any_set
    second = second * 256 % MODULUS or MODULUS * any_set
    return (second << 16 | first).to_bytes(4, "little")


@kernel
def _sum_each(pairs: tuple[Index, ...], words: Index, sums: Index) -> None:
    for row in range(len(words)):
        sums[row, 0], sums[row, 1], sums[row, 2] = _sums(pairs[row], words[row])


@inlined
def _sums(pairs: Index, words: int) -> tuple[int, int, bool]:
    """Σw and Σ(words - i)·w over the 16-bit words, taken two at a time, since 65536 is 1 to this modulus."""
    first, second, any_set = 0, 0, False
    for start in range(0, len(pairs), STRETCH):
        stretch = pairs[start : start + STRETCH]
        plain, weighted, high = np.uint64(0), np.uint64(0), np.uint64(0)
        for k in range(len(stretch)):
            pair = np.uint64(stretch[k])
            plain += pair
            weighted += np.uint64(np.uint32(k)) * pair
            high += pair >> np.uint64(16)
        any_set |= plain > 0
        total = np.int64(plain) % MODULUS
        first = (first + total) % MODULUS
        second = (second + (words - 2 * start) % MODULUS * total - 2 * np.int64(weighted) - np.int64(high)) % MODULUS
    return first, second, any_set  # pyright: ignore[reportReturnType]
