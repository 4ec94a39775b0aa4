"""Describe the API of the TensorFlow that this interpreter has, as JSON on stdout.

Runs on Python 3.7 too, since TensorFlow 1.15 needs it. `build.py` calls it on each release.
Standard input names the private modules to look for, one a line.
"""

import importlib
import inspect
import json
import os
import pkgutil
import re
import sys
import types
import warnings

SKIPPED = {
    *("compat.v1", "compat.v2", "python", "core", "tools", "compiler", "examples", "pywrap_tensorflow"),
    *("lite.python", "dtensor", "tsl", "security", "experimental.numpy", "experimental.dtensor"),
}
BORROWED_MODULES = {"flags", "app.flags", "contrib.framework.nest"}
PRIVATE = ("tensorflow.python.", "tensorflow.contrib.", "tensorflow.core.", "tensorflow.examples.")
# Programs import these, and TensorFlow 1 itself does not.
NOT_LOADED = """
    contrib.slim.nets contrib.framework.python.ops.audio_ops examples.tutorials.mnist.input_data
    python.client.timeline python.debug python.tools.freeze_graph python.tools.inspect_checkpoint
    python.tools.optimize_for_inference_lib python.tools.saved_model_utils python.tools.strip_unused_lib
"""
BOILERPLATE = {"absolute_import", "division", "print_function"}
CLASSES_WITH_MEMBERS = {"data.Dataset", "data.Iterator", "Session", "Variable", "train.Optimizer"}


def parameters(value):
    """[name, default] pairs, with `*` and `**` on the names; None if there is no signature."""
    target = value
    if isinstance(value, type):
        target = value.__new__ if value.__init__ is object.__init__ else value.__init__
    try:
        found = list(inspect.signature(target).parameters.values())
    except (TypeError, ValueError):
        return None
    if found and found[0].name in ("self", "cls", "_cls"):
        del found[0]
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        [stars.get(p.kind, "") + p.name, None if p.default is p.empty else spell(p.default)] for p in found
    ]


def spell(value):
    return re.sub(r" at 0x\w+", "", repr(value))


def describe(value):
    if isinstance(value, types.ModuleType):
        return {"type": "module"}
    if not (inspect.isroutine(value) or isinstance(value, type) or hasattr(value, "__wrapped__")):
        return {"type": "value", "value": spell(value)[:80]}
    own = getattr(inspect.unwrap(value), "__dict__", {})
    headline = (inspect.getdoc(value) or "").partition("\n")[0]
    if isinstance(value, type):
        headline += (value.__init__.__doc__ or "").partition("\n")[0]
    return {
        "type": "class" if isinstance(value, type) else "function",
        "identity": id(getattr(value, "__func__", value)),
        "implementation": id(inspect.unwrap(getattr(value, "__func__", value))),
        "parameters": parameters(value),
        "exported_as_v1": list(own.get("_tf_api_names_v1", ())),
        "deprecated_names": list(own.get("_tf_deprecated_api_names", ())),
        "deprecated": "(deprecated)" in headline,
        "defined_in": "{}.{}".format(getattr(value, "__module__", ""), getattr(value, "__name__", "")),
    }


def members(owner):
    for name in dir(owner):
        if not name.startswith("_") and name not in BOILERPLATE:
            try:
                value = getattr(owner, name)
                if isinstance(value, types.ModuleType):
                    name_of(value), dir(value)  # a lazy module fails only when it is used
            except (AttributeError, ImportError):
                continue
            yield name, value


def name_of(module):
    return module.__name__.replace("tensorflow_core", "tensorflow")


def walk(owner, prefix, found, above=()):
    for name, value in members(owner):
        path = prefix + name
        is_module = isinstance(value, types.ModuleType)
        if path in SKIPPED or is_module and (value in above or not is_api(value, path, owner)):
            continue
        found[path] = describe(value)
        if is_module and path.count(".") < 4 and path != "raw_ops":
            walk(value, path + ".", found, (*above, owner))
        elif path in CLASSES_WITH_MEMBERS:
            found.update((path + "." + member, describe(v)) for member, v in members(value))
    return found


def is_api(module, path, owner):
    """Whether a module belongs here, or was merely imported by the one above it."""
    name = name_of(module)
    if path in BORROWED_MODULES:
        return True
    if path.startswith("contrib."):
        is_package = hasattr(owner, "__path__") or path.count(".") == 1
        return is_package and name.startswith("tensorflow.contrib") and not path.endswith(".python")
    return name.startswith(("tensorflow", "keras", "tf_keras"))


def members_of(names):
    """{module: {member: identity}} for the modules that can be imported."""
    found = {}
    for name in names:
        try:
            module = importlib.import_module(name)
        except Exception:  # whatever stops the import would stop the user's too
            continue
        found[re.sub(r"^tensorflow\.", "", name)] = {
            member: id(value) for member, value in members(module) if not isinstance(value, types.ModuleType)
        }
    return found


def survey(private_names):
    import tensorflow as tf

    result = {"version": tf.__version__}
    if tf.__version__.startswith("1."):
        for name in NOT_LOADED.split():
            importlib.import_module("tensorflow." + name)
        result["top"] = walk(tf.contrib, "contrib.", walk(tf, "", {}))
        loaded = {name.replace("tensorflow_core", "tensorflow") for name in sys.modules}
        private_names = sorted(name for name in loaded if name.startswith(PRIVATE))
    else:
        result["top"] = walk(tf, "", {})
        result["v1"] = walk(tf.compat.v1, "", {})
        if os.environ.get("TF_USE_LEGACY_KERAS"):
            path = importlib.import_module("tf_slim").__path__
            names = [found.name for found in pkgutil.walk_packages(path, "tf_slim.")]
            result["slim"] = members_of(["tf_slim", *(name for name in names if "_test" not in name)])
    result["private"] = members_of(private_names)
    return result


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    answer, sys.stdout = sys.stdout, sys.stderr  # importing contrib prints
    json.dump(survey(sys.stdin.read().split()), answer)
