"""Read result files as arrays. It is done here as it takes TensorFlow, and as a pickle can run code."""

from __future__ import annotations

import pickle
from typing import Any, Iterator

import numpy as np
import tensorflow as tf

from .draining import encode

_OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"


def read(files: dict[str, str], room: int) -> dict[str, Any]:
    """The arrays of each file, by its kind. Those that exceed `room` bytes in all come without `data`."""
    found = {}
    for name, kind in files.items():
        arrays = {}
        try:
            for place, array in _READERS[kind](name):
                is_finite = array.dtype.kind not in "fc" or bool(np.isfinite(array).all())
                fits = array.nbytes <= room
                room -= array.nbytes if fits else 0
                stored = encode(array) if fits else {**encode(array.ravel()[:0]), "data": None}
                arrays[place] = {**stored, "shape": list(array.shape), "finite": is_finite}
        except Exception:  # Whatever the cause, the file is then compared byte by byte.
            continue
        found[name] = arrays
    return found


def _checkpoint(name: str) -> Iterator[tuple[str, Any]]:
    reader = tf.train.load_checkpoint("./" + name[: -len(".index")])
    for variable in sorted(set(reader.get_variable_to_shape_map()) - {_OBJECT_GRAPH}):
        value = reader.get_tensor(variable)
        yield variable, np.array(value, dtype=object) if isinstance(value, bytes) else np.asarray(value)


def _image(name: str) -> Iterator[tuple[str, Any]]:
    with open(name, "rb") as file:
        data = file.read()
    is_deep = data[1:4] == b"PNG" and data[24] == 16
    yield "", tf.io.decode_image(data, dtype=tf.uint16 if is_deep else tf.uint8).numpy()


def _numpy(name: str) -> Iterator[tuple[str, Any]]:
    loaded = np.load(name, allow_pickle=True)
    return _leaves(dict(loaded) if hasattr(loaded, "files") else loaded, "")


def _pickle(name: str) -> Iterator[tuple[str, Any]]:
    with open(name, "rb") as file:
        value = pickle.load(file)
        if file.read(1):
            raise ValueError("it holds several pickles")
    return _leaves(value, "")


def _leaves(value: Any, place: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        yield from _leaves(value.tolist(), place)
    elif isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, f"{place}[{(key.item() if isinstance(key, np.generic) else key)!r}]")
    elif isinstance(value, (list, tuple)) and not all(isinstance(item, (float, np.number)) for item in value):
        for position, item in enumerate(value):
            yield from _leaves(item, f"{place}[{position}]")
    elif isinstance(value, bytes):
        yield place, np.array(bytes(value), dtype=object)
    elif value is None or isinstance(value, (str, dict)):
        yield place, np.array(str(value).encode(), dtype=object)
    elif np.asarray(value).dtype.kind in "biufc":
        yield place, np.asarray(value)
    else:
        raise TypeError(type(value))


_READERS = {"checkpoint": _checkpoint, "image": _image, "jpeg": _image, "numpy": _numpy, "pickle": _pickle}
