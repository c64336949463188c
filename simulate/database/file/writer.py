"""Writing one database file block by block, so that a run killed at any moment can carry on.

A journal beside the data has a record for each block, written after the block. Nothing else is trusted: a resumed
run reads each recorded block back, and solves again any whose bytes do not give the recorded digest.
"""

import os
import struct
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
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
        self._skeleton: Skeleton | None = None
        self._laying_out = threading.Lock()
        self._unsettled: dict[int, int] = {}
        # A file takes one write at a time. Threads that took turns array by array would all finish together, and go on
        # waiting for each other at every block. With a turn for a whole block, one solves while the other writes.
        self._turn = threading.Lock()
        self.data.touch()
        self.journal.touch()

    def laid_out(self) -> Skeleton:
        """The file's structure. The first caller makes it, so that other threads can be solving meanwhile."""
        with self._laying_out:
            if self._skeleton is None:
                self._skeleton = Skeleton(self.contents, self.rows, self.chunk_rows)
            return self._skeleton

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
                offset = self.laid_out().holes[name][number]
                chunks.append(_read(file, offset, len(block.cases) * self._row_bytes[name]))
                stored.append(_read(file, offset + self._chunk_bytes[name], CHECKSUM_BYTES))
            conditions = [
                _read(file, offset, len(rows) * self._row_bytes[name])
                for name in self._by_condition
                for offset, rows in self._condition_places(name, block.conditions)
            ]
        self._unsettled[number] = unsettled
        checksums = self._checksums(chunks)
        return checksums == stored and _digest(checksums, conditions) == digest

    def write(self, blocks: Sequence[Block], results: Mapping[str, np.ndarray]) -> None:
        """Write adjoining blocks, whose results have been found as one."""
        if self.whole.conditions.start:  # a part counts its conditions from its own first
            results = {**results, "condition_index": results["condition_index"] - self.whole.conditions.start}
        raw = {
            name: np.ascontiguousarray(each, ARRAYS[name].dtype).ravel().view("u1").data
            for name, each in results.items()
        }
        first = blocks[0]

        def share(name: str, rows: range, first_row: int) -> memoryview:
            size = self._row_bytes[name]
            return raw[name][(rows.start - first_row) * size : (rows.stop - first_row) * size]

        conditions = range(first.conditions.start, blocks[-1].conditions.stop)
        placed = [
            (offset, share(name, rows, conditions.start))
            for name in self._by_condition
            for offset, rows in self._condition_places(name, conditions)
        ]
        records = []
        for block in blocks:
            number = self._number(block)
            chunks = [share(name, block.cases, first.cases.start) for name in self._by_case]
            checksums = self._checksums(chunks)
            for name, chunk, checksum in zip(self._by_case, chunks, checksums, strict=True):
                offset = self.laid_out().holes[name][number]
                placed += [(offset, chunk), (offset + self._chunk_bytes[name], memoryview(checksum))]
            digest = _digest(checksums, [share(n, block.conditions, conditions.start) for n in self._by_condition])
            settled = np.frombuffer(share("settled", block.cases, first.cases.start), np.int8)
            self._unsettled[number] = len(settled) - int(np.count_nonzero(settled))
            records.append(_RECORD.pack(True, digest, self._unsettled[number]))

        runs = _adjoining(placed)
        with self.data.open("r+b") as file, self._turn:
            for offset, buffers in runs:
                _write_run(file, offset, buffers)
        with self.journal.open("r+b") as journal:
            journal.seek(self._number(first) * _RECORD.size)
            journal.write(b"".join(records))

    def finish(self) -> None:
        """Once every block is written: close the chunks that blocks share, add the structure, and take the name."""
        with self.data.open("r+b") as file:
            for name in self._by_condition:
                size = self._chunk_bytes[name]
                for offset in self.laid_out().holes[name]:
                    (checksum,) = fletcher32([_read(file, offset, size)], [size])
                    file.seek(offset + size)
                    file.write(checksum)
            firsts = {"first_case": self.whole.cases.start, "first_condition": self.whole.conditions.start}
            self.laid_out().write(file, {**firsts, "unsettled_cases": sum(self._unsettled.values())})
        publish(self.data, self.path)
        self.journal.unlink()

    def close(self) -> None:
        if self._skeleton:
            self._skeleton.close()

    def _number(self, block: Block) -> int:
        return (block.cases.start - self.whole.cases.start) // self.chunk_rows["case"]

    def _checksums(self, chunks: list[memoryview]) -> list[bytes]:
        """Of a block, which is one chunk of each array by case."""
        return fletcher32(chunks, [self._chunk_bytes[name] for name in self._by_case])

    def _condition_places(self, name: str, conditions: range) -> Iterator[tuple[int, range]]:
        """The offset in the file of each run of these conditions that lies in one chunk of an array.

        A condition that two blocks share is written by both, with the same bytes.
        """
        chunk_rows = self.chunk_rows["condition"]
        start = conditions.start
        while start < conditions.stop:
            chunk, row = divmod(start - self.whole.conditions.start, chunk_rows)
            stop = min(conditions.stop, start + chunk_rows - row)
            yield self.laid_out().holes[name][chunk] + row * self._row_bytes[name], range(start, stop)
            start = stop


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
