"""Telling one version of the simulator from another."""

import hashlib
from functools import cache
from pathlib import Path

import h5py


@cache
def code_id() -> str:
    """Changes with any edit to the simulator, released or not, and with the HDF5 that lays the file out."""
    digest = hashlib.sha256(h5py.version.hdf5_version.encode())
    for source in sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(source.read_bytes().replace(b"\r", b""))
    return digest.hexdigest()
