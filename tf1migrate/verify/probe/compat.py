"""Let TF1 code run on TF2 and NumPy 2, where no real TensorFlow 1.15 is to be had."""

from __future__ import annotations

import builtins
import ctypes
import gc
import os
from typing import Any

import numpy as np
import tensorflow as tf

_NUMPY_ALIASES = {
    "float": float,
    "int": int,
    "object": object,
    "str": str,
    "float_": np.float64,
    "string_": np.bytes_,
    "Inf": np.inf,
    "NaN": np.nan,
}


def alias_compat_v1(root: str) -> None:
    """Hand `tf.compat.v1` to the files under the root whenever they import `tensorflow`."""
    real_import = builtins.__import__

    def aliasing_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        importer = (globals or {}).get("__file__") or os.sep
        package, _, rest = name.partition(".")
        if level or package != "tensorflow" or not os.path.abspath(importer).startswith(root + os.sep):
            return real_import(name, globals, locals, fromlist, level)
        if fromlist and rest.partition(".")[0] not in ("compat", "python", "core", "keras", "contrib"):
            name = f"tensorflow.compat.v1.{rest}".rstrip(".")
        module = real_import(name, globals, locals, fromlist, level)
        return module if fromlist else tf.compat.v1

    builtins.__import__ = aliasing_import


def restore_numpy_1() -> None:
    """Bring back the names that record writers of that time use."""
    from_text: Any = np.fromstring

    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
        if sep:
            return from_text(string, dtype, count, sep=sep)
        return np.frombuffer(string, dtype, count).copy()

    vars(np).update(_NUMPY_ALIASES, fromstring=fromstring)
    for kind in (np.ndarray, np.generic):
        # A built-in type takes no new attribute, except through the dictionary behind its `__dict__`.
        gc.get_referents(vars(kind))[0].setdefault("tostring", kind.tobytes)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
