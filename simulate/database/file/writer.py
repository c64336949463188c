"""Writing one database file block by block, so that a run killed at any moment can carry on.

A journal beside the data has a record for each block, written after the block. Nothing else is trusted: a resumed
run reads each recorded block back, and solves again any whose bytes do not give the recorded digest.
"""

import os
import struct
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ....formats.outputs import publish
from .checksum import fletcher32
from .schema import ARRAYS
from .skeleton import CHECKSUM_BYTES, Contents, Skeleton

CONDITION_CHUNK_BYTES = 2**20
RESERVED_BYTES = 2**16  # a longer run has its room reserved first
_RECORD = struct.Struct("<?IQ3x")  # written, digest, unsettled cases


@dataclass(frozen=True)
class Block:
    """A stretch of a study's cases, and the conditions that they belong to."""

    cases: range
    conditions: range


class Writer:
    """Fills `path`, by way of two files beside it. `write` may be called from several threads at once."""

    def __init__(self, path: Path, contents: Contents, whole: Block, block_cases: int) -> None:
        self.path, self.contents, self.whole = path, contents, whole
        self.data, self.journal = path.with_suffix(".data"), path.with_suffix(".journal")
        self.rows = {"case": len(whole.cases), "condition": len(whole.conditions)}
        condition_rows = max(1, CONDITION_CHUNK_BYTES // max(map(contents.row_bytes, contents.along("condition"))))
        self.chunk_rows = {"case": block_cases, "condition": min(condition_rows, len(whole.conditions))}
        self._row_bytes = {name: contents.row_bytes(name) for name in contents.results}
        self._skeleton = Skeleton(contents, self.rows, self.chunk_rows)
        self._unsettled: dict[int, int] = {}
        # A file takes one write at a time. Threads that took turns array by array would all finish together, and go on
        # waiting for each other at every block. With a turn for a whole block, one solves while the other writes.
        self._turn = threading.Lock()
        self.data.touch()
        self.journal.touch()

    def is_written(self, block: Block) -> bool:
        """Whether an earlier run left this block whole."""
        with self.journal.open("rb") as journal:
            journal.seek(self._number(block) * _RECORD.size)
            record = journal.read(_RECORD.size)
        written, digest, unsettled = _RECORD.unpack(record.ljust(_RECORD.size, b"\0"))
        if not written:
            return False
        found = 0
        with self.data.open("rb") as file:
            for name, offset, start, stop in self._pieces(block):
                data = _read(file, offset, stop - start)
                digested = data.data
                if ARRAYS[name].axes[0] == "case":
                    file.seek(offset + self._chunk_bytes(name))
                    digested = file.read(CHECKSUM_BYTES)
                    if digested != self._checksum(name, data):
                        return False
                found = zlib.crc32(digested, found)
        self._unsettled[self._number(block)] = unsettled
        return found == digest

    def write(self, block: Block, results: Mapping[str, np.ndarray]) -> None:
        if self.whole.conditions.start:  # a part counts its conditions from its own first
            results = {**results, "condition_index": results["condition_index"] - self.whole.conditions.start}
        raw = {
            name: np.ascontiguousarray(each, ARRAYS[name].dtype).ravel().view("u1") for name, each in results.items()
        }
        placed, digest = [], 0
        for name, offset, start, stop in self._pieces(block):
            placed.append((offset, raw[name][start:stop].data))
            if ARRAYS[name].axes[0] == "case":
                placed.append((offset + self._chunk_bytes(name), memoryview(self._checksum(name, raw[name]))))
            digest = zlib.crc32(placed[-1][1], digest)  # of a chunk's checksum; or of conditions, which have none yet
        runs = _adjoining(placed)
        with self.data.open("r+b") as file, self._turn:
            for offset, buffers in runs:
                _write_run(file, offset, buffers)
        unsettled = self._unsettled[self._number(block)] = len(block.cases) - int(np.count_nonzero(results["settled"]))
        with self.journal.open("r+b") as journal:
            journal.seek(self._number(block) * _RECORD.size)
            journal.write(_RECORD.pack(True, digest, unsettled))

    def finish(self) -> None:
        """Once every block is written: close the chunks that blocks share, add the structure, and take the name."""
        with self.data.open("r+b") as file:
            for name in self.contents.along("condition"):
                for offset in self._skeleton.holes[name]:
                    checksum = self._checksum(name, _read(file, offset, self._chunk_bytes(name)))
                    file.seek(offset + self._chunk_bytes(name))
                    file.write(checksum)
            firsts = {"first_case": self.whole.cases.start, "first_condition": self.whole.conditions.start}
            self._skeleton.write(file, {**firsts, "unsettled_cases": sum(self._unsettled.values())})
        publish(self.data, self.path)
        self.journal.unlink()

    def close(self) -> None:
        self._skeleton.close()

    def _number(self, block: Block) -> int:
        return (block.cases.start - self.whole.cases.start) // self.chunk_rows["case"]

    def _chunk_bytes(self, name: str) -> int:
        return self.chunk_rows[ARRAYS[name].axes[0]] * self._row_bytes[name]

    def _checksum(self, name: str, data: np.ndarray) -> bytes:
        return fletcher32(data, self._chunk_bytes(name))

    def _pieces(self, block: Block) -> Iterator[tuple[str, int, int, int]]:
        """(array, offset in the file, start, stop) for each run of the bytes of a block's own arrays.

        A block is one chunk of each array by case. Its conditions may straddle chunks; one that it shares with
        another block is written by both, with the same bytes.
        """
        for name, row_bytes in self._row_bytes.items():
            by_case = ARRAYS[name].axes[0] == "case"
            own, whole = (block.cases, self.whole.cases) if by_case else (block.conditions, self.whole.conditions)
            start, stop = ((row - whole.start) * row_bytes for row in (own.start, own.stop))
            size = self._chunk_bytes(name)
            for chunk in range(start // size, (stop - 1) // size + 1):
                low, high = max(start, chunk * size), min(stop, (chunk + 1) * size)
                yield name, self._skeleton.holes[name][chunk] + low - chunk * size, low - start, high - start


def _adjoining(placed: list[tuple[int, memoryview]]) -> list[tuple[int, list[memoryview]]]:
    """Pieces with their offsets, joined into runs that have no gap. A whole block's cases make one run."""
    runs: list[tuple[int, list[memoryview]]] = []
    end = -1
    for offset, piece in sorted(placed, key=lambda each: each[0]):
        if offset != end:
            runs.append((offset, []))
        runs[-1][1].append(piece)
        end = offset + len(piece)
    return runs


def _write_run(file: BinaryIO, offset: int, pieces: list[memoryview]) -> None:
    """In one call where the system has one, since after each call a thread must wait for Python's lock again."""
    size = sum(map(len, pieces))
    if size > RESERVED_BYTES and hasattr(os, "posix_fallocate"):  # reserving the room halves the cost of filling it
        with suppress(OSError):
            os.posix_fallocate(file.fileno(), offset, size)
    end = offset + (os.pwritev(file.fileno(), pieces, offset) if hasattr(os, "pwritev") else 0)
    for piece in pieces:  # whatever is left. If a full disk cut that call short, this raises the error
        if offset + len(piece) > end:
            file.seek(offset)
            file.write(piece)
        offset += len(piece)


def _read(file: BinaryIO, offset: int, size: int) -> np.ndarray:
    """What lies past the end of the file reads as zeros, as a hole does."""
    data = np.zeros(size, np.uint8)
    file.seek(offset)
    file.readinto(data.data)  # pyright: ignore[reportAttributeAccessIssue]
    return data
