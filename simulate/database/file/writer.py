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
        self._chunk_bytes = {
            name: self.chunk_rows[ARRAYS[name].axes[0]] * size for name, size in self._row_bytes.items()
        }
        self._by_case, self._by_condition = contents.along("case"), contents.along("condition")
        self._skeleton = Skeleton(contents, self.rows, self.chunk_rows)
        self._unsettled: dict[int, int] = {}
        # A file takes one write at a time. Threads that took turns array by array would all finish together, and go on
        # waiting for each other at every block. With a turn for a whole block, one solves while the other writes.
        self._turn = threading.Lock()
        self.data.touch()
        self.journal.touch()

    def is_written(self, block: Block) -> bool:
        """Whether an earlier run left this block whole."""
        number = self._number(block)
        with self.journal.open("rb") as journal:
            written, digest, unsettled = _RECORD.unpack(_read(journal, number * _RECORD.size, _RECORD.size))
        if not written:
            return False
        with self.data.open("rb") as file:
            chunks, stored = [], []
            for name in self._by_case:
                offset = self._skeleton.holes[name][number]
                chunks.append(_read(file, offset, len(block.cases) * self._row_bytes[name]))
                stored.append(_read(file, offset + self._chunk_bytes[name], CHECKSUM_BYTES))
            conditions = [_read(file, offset, stop - start) for _, offset, start, stop in self._condition_pieces(block)]
        self._unsettled[number] = unsettled
        checksums = fletcher32(chunks, [self._chunk_bytes[name] for name in self._by_case])
        return checksums == stored and _digest(checksums, conditions) == digest

    def write(self, block: Block, results: Mapping[str, np.ndarray]) -> None:
        if self.whole.conditions.start:  # a part counts its conditions from its own first
            results = {**results, "condition_index": results["condition_index"] - self.whole.conditions.start}
        number = self._number(block)
        raw = {
            name: np.ascontiguousarray(each, ARRAYS[name].dtype).ravel().view("u1").data
            for name, each in results.items()
        }
        placed = [(offset, raw[name][start:stop]) for name, offset, start, stop in self._condition_pieces(block)]
        checksums = fletcher32([raw[name] for name in self._by_case], [self._chunk_bytes[n] for n in self._by_case])
        digest = _digest(checksums, [piece for _, piece in placed])
        for name, checksum in zip(self._by_case, checksums, strict=True):  # a block is one chunk of each
            offset = self._skeleton.holes[name][number]
            placed += [(offset, raw[name]), (offset + self._chunk_bytes[name], memoryview(checksum))]
        unsettled = self._unsettled[number] = len(block.cases) - int(np.count_nonzero(results["settled"]))
        runs = _adjoining(placed)
        with self.data.open("r+b") as file, self._turn:
            for offset, buffers in runs:
                _write_run(file, offset, buffers)
        with self.journal.open("r+b") as journal:
            journal.seek(number * _RECORD.size)
            journal.write(_RECORD.pack(True, digest, unsettled))

    def finish(self) -> None:
        """Once every block is written: close the chunks that blocks share, add the structure, and take the name."""
        with self.data.open("r+b") as file:
            for name in self._by_condition:
                size = self._chunk_bytes[name]
                for offset in self._skeleton.holes[name]:
                    (checksum,) = fletcher32([_read(file, offset, size)], [size])
                    file.seek(offset + size)
                    file.write(checksum)
            firsts = {"first_case": self.whole.cases.start, "first_condition": self.whole.conditions.start}
            self._skeleton.write(file, {**firsts, "unsettled_cases": sum(self._unsettled.values())})
        publish(self.data, self.path)
        self.journal.unlink()

    def close(self) -> None:
        self._skeleton.close()

    def _number(self, block: Block) -> int:
        return (block.cases.start - self.whole.cases.start) // self.chunk_rows["case"]

    def _condition_pieces(self, block: Block) -> Iterator[tuple[str, int, int, int]]:
        """(array, offset in the file, start, stop) for each run of the bytes of a block's own arrays by condition.

        Its conditions may straddle chunks; one that it shares with another block is written by both, with the same
        bytes.
        """
        rows = self.chunk_rows["condition"]
        first = block.conditions.start - self.whole.conditions.start
        last = first + len(block.conditions) - 1
        for chunk in range(first // rows, last // rows + 1):
            low, high = max(first, chunk * rows), min(last + 1, (chunk + 1) * rows)
            for name in self._by_condition:
                size = self._row_bytes[name]
                offset = self._skeleton.holes[name][chunk] + (low - chunk * rows) * size
                yield name, offset, (low - first) * size, (high - first) * size


def _digest(checksums: list[bytes], conditions: list[memoryview]) -> int:
    """Of a block: of its chunks' checksums, and of its conditions, whose chunks have none yet."""
    return zlib.crc32(b"".join([*checksums, *conditions]))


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


def _read(file: BinaryIO, offset: int, size: int) -> memoryview:
    """What lies past the end of the file reads as zeros, as a hole does."""
    data = np.zeros(size, np.uint8).data
    file.seek(offset)
    file.readinto(data)  # pyright: ignore[reportAttributeAccessIssue]
    return data
