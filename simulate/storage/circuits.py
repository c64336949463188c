"""A Circuit as bytes, so that a database holds its feeder without the feeder's files or their readers.

The bytes are zlib-compressed: a line of JSON, then float64 values. In the JSON a tuple is a list, a dataclass is
{"Name": {its fields that differ from their defaults}}, and an array is {"real" or "complex": [offset, *shape]}.
"""

import json
import math
import zlib
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

import numpy as np

from ...feeders import circuit as circuit_module
from ...feeders import controls, stamps
from ...feeders.circuit import Circuit
from ...feeders.files import PathLike
from .hdf import database_files, open_file, reading

_CLASSES: dict[str, Any] = {
    name: thing
    for module in (circuit_module, controls, stamps)
    for name, thing in vars(module).items()
    if isinstance(thing, type) and is_dataclass(thing)
}
_DEFAULTS = {thing: [(key.name, key.default) for key in fields(thing)] for thing in _CLASSES.values()}


def pack_circuit(circuit: Circuit) -> bytes:
    values = bytearray()
    offsets: dict[bytes, int] = {}

    def plain(thing: Any) -> Any:
        if isinstance(thing, np.ndarray):
            kind, dtype = ("complex", "<c16") if thing.dtype.kind == "c" else ("real", "<f8")
            raw = thing.astype(dtype, copy=False).tobytes()
            if raw not in offsets:
                offsets[raw] = len(values)
                values.extend(raw)
            return {kind: [offsets[raw], *thing.shape]}
        if isinstance(thing, np.generic):
            return thing.item()
        given = ((name, getattr(thing, name), default) for name, default in _DEFAULTS[type(thing)])
        kept = {n: v for n, v, default in given if default is MISSING or isinstance(v, np.ndarray) or v != default}
        return {type(thing).__name__: kept}

    text = json.dumps(circuit, default=plain, separators=(",", ":"), check_circular=False)
    return zlib.compress(text.encode() + b"\n" + values, 1)


def unpack_circuit(packed: bytes) -> Circuit:
    text, _, values = zlib.decompress(packed).partition(b"\n")

    def build(item: Any) -> Any:
        if isinstance(item, list):
            return tuple(build(each) for each in item)
        if not isinstance(item, dict):
            return item
        ((kind, content),) = item.items()
        if kind in ("real", "complex"):
            offset, *shape = content
            return np.frombuffer(values, "<f8" if kind == "real" else "<c16", math.prod(shape), offset).reshape(shape)
        return _CLASSES[kind](**{name: build(value) for name, value in content.items()})

    return build(json.loads(text))


def stored_circuit(path: PathLike) -> Circuit:
    """The feeder inside a database."""
    with open_file(database_files(path)[0], "database") as file, reading(path, "the feeder"):
        return unpack_circuit(np.asarray(file["feeder"]).tobytes())
