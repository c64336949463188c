"""The model file: plain arrays in HDF5, and a JSON record of what they were trained on."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from ..feeders.errors import InputError
from ..feeders.files import PathLike, new_file

FORMAT_VERSION = 1
Arrays = Mapping[str, Any]  # numeric arrays by name; a nested mapping is an HDF5 group


@dataclass(frozen=True)
class ModelFile:
    kind: str
    facts: Mapping[str, Any]  # anything that JSON can hold
    arrays: Arrays


def write_model_file(path: PathLike, model: ModelFile, force: bool = False) -> None:
    with new_file(path, force) as draft, h5py.File(draft, "w") as file:
        file.attrs.update(faultsweep="model", format_version=FORMAT_VERSION, kind=model.kind)
        facts = np.frombuffer(json.dumps(model.facts).encode(), np.uint8)
        _write_group(file, {"facts": facts, **model.arrays})


def read_model_file(path: PathLike) -> ModelFile:
    try:
        with h5py.File(path, "r") as file:
            if file.attrs.get("faultsweep") != "model" or file.attrs.get("format_version") != FORMAT_VERSION:
                raise InputError(f"{path}: this is not a model that this faultsweep can read.")
            arrays = _read_group(file)
            return ModelFile(str(file.attrs["kind"]), json.loads(arrays.pop("facts").tobytes()), arrays)
    except (OSError, KeyError) as error:
        raise InputError(f"{path}: this model cannot be read ({error}). Train it again.") from None


def _write_group(group: h5py.Group, arrays: Arrays) -> None:
    for name, value in arrays.items():
        if isinstance(value, Mapping):
            _write_group(group.create_group(name), value)
        else:
            array = np.asarray(value)
            group.create_dataset(name, data=array, fletcher32=array.ndim > 0 and array.size > 0)


def _read_group(group: h5py.Group) -> dict[str, Any]:
    return {name: _read_group(item) if isinstance(item, h5py.Group) else item[()] for name, item in group.items()}
