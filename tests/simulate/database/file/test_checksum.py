import io

import h5py
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from faultsweep.simulate.database.file.checksum import fletcher32


def hdf5_checksum(chunk):
    with h5py.File(io.BytesIO(), "w") as file:
        dataset = file.create_dataset("x", data=chunk, chunks=chunk.shape, fletcher32=True)
        file.flush()
        return dataset.id.read_direct_chunk((0,))[1][-4:]


@given(st.binary(min_size=1, max_size=300), st.integers(0, 9))
@example(b"\0\0\0\0\0", 0)
@example(b"\xff\xff", 0)
@example(b"\0\0\0\0\x01", 3)
def test_it_is_the_checksum_that_hdf5_writes(data, padding):
    padded = np.frombuffer(data + bytes(padding), np.uint8)
    assert fletcher32([memoryview(data)], [len(padded)]) == [hdf5_checksum(padded)]


@pytest.mark.parametrize("least", [0, 255])
def test_a_large_chunk_does_not_overflow(least):
    chunk = np.random.default_rng(0).integers(least, 256, 5_000_003, np.uint8)
    assert fletcher32([chunk.data], [len(chunk)]) == [hdf5_checksum(chunk)]


def test_each_of_many_chunks_has_its_own():
    chunks = [np.random.default_rng(size).integers(0, 256, size, np.uint8) for size in range(1, 40)]
    found = fletcher32([chunk.data for chunk in chunks], [len(chunk) for chunk in chunks])
    assert found == [hdf5_checksum(chunk) for chunk in chunks]
