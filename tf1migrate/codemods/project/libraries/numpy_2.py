"""What NumPy has stopped accepting, beyond its removed names.

https://numpy.org/doc/stable/numpy_2_0_migration_guide.html
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import (
    Origin,
    Origins,
    call_of,
    called_word,
    given,
    is_spread,
    last_word,
    text_of,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.project.moved_names import change
from tf1migrate.core.edits import Append, Edit, Plan, Remove, Rename, Replace, hole
from tf1migrate.core.imports import NUMPY, support
from tf1migrate.core.rules import Rule

NUMPY_2 = Rule(
    "numpy-2",
    "Names and forms that NumPy has removed become their replacements.",
    "Current TensorFlow runs on NumPy 2, which has no tostring, no binary fromstring and no np.float. It "
    "refuses rows of uneven length, and reads a list of lists as one index.",
    before="image.tostring()",
    after="image.tobytes()",
    recipe="Replace each blocked use as its finding says.",
)

_ARRAY_PACKAGES = (
    "numpy",
    "tensorflow",
    "cv2",
    "scipy",
    "skimage",
    "imageio",
    "matplotlib",
    "librosa",
    "PIL",
)
_COPYING_METHODS = ("astype", "copy", "tolist")
_OF_ANY_LENGTH = {"split", "findall", "word_tokenize", "tokenize", "lcut", "readlines", "map", "filter"}
_SEQUENCES = {"list", "range", "array", "asarray", "arange", "zeros", "ones", "imread", "resize", "reshape"}
# Functions that make an array of an argument, and its position.
_CONVERTERS = {"numpy.save": 1, "numpy.random.permutation": 0, "numpy.shape": 0}


def removed_methods(origins: Origins, module: Module) -> Iterator[Plan]:
    for method in module.index.attributes.get("tostring", ()):
        call = call_of(method)
        if call and not call.args and not call.keywords and _may_be_array(origins, method.value):
            yield change(NUMPY_2, module, method, "tostring is now tobytes", Rename(method, "tobytes"))


def changed_call(origins: Origins, module: Module, call: ast.Call, name: str, is_old: bool) -> Plan | None:
    """`is_old`: the code was written for NumPy 1, so what NumPy 2 reads differently is mended too."""
    if name == "numpy.fromstring" and (edits := _from_buffer(call)):
        return change(NUMPY_2, module, call, "NumPy no longer has this form of fromstring", *edits)
    if name == "numpy.reshape" and any(keyword.arg in ("a", "newshape") for keyword in call.keywords):
        return _reshape_by_position(module, call)
    if not is_old or is_spread(call):
        return None
    if name == "numpy.load" and _loads_objects(call):
        message = "np.load now refuses Python objects unless told"
        return change(NUMPY_2, module, call, message, Append(call, "allow_pickle=True"))
    if name == "numpy.expand_dims" and _may_be_past_the_end(given(call, 1, "axis")):
        message = "expand_dims now refuses an axis past the last, where it used to add one at the end"
        return change(NUMPY_2, module, call, message, Replace(call.func, f"{support('numpy_1')}.expand_dims"))
    copy = next((k for k in call.keywords if k.arg == "copy"), None)
    if name == "numpy.array" and copy and getattr(copy.value, "value", None) is False:
        if {keyword.arg for keyword in call.keywords} <= {"copy", "dtype", "order"}:
            edits = [Replace(call.func, f"{NUMPY}.asarray"), Remove(copy)]
            return change(NUMPY_2, module, call, "copy=False now raises where a copy is needed", *edits)
        return None
    message = "the rows may differ in length, and NumPy no longer makes an array of objects for that"
    if name in ("numpy.array", "numpy.asarray") and len(call.args) == 1 and not call.keywords:
        if last_word(parent(call)) not in ("astype", "reshape") and _may_be_ragged(origins, call.args[0]):
            edit = Replace(call.func, f"{support('numpy_1')}.{name.partition('.')[2]}")
            return change(NUMPY_2, module, call, message, edit)
    elif (
        name in _CONVERTERS and (rows := given(call, _CONVERTERS[name], "")) and _may_be_ragged(origins, rows)
    ):
        return change(
            NUMPY_2, module, call, message, Replace(rows, f"{support('numpy_1')}.asarray({hole(rows)})")
        )
    return None


def _may_be_past_the_end(axis: ast.expr | None) -> bool:
    """The usual slip gives one image the channel axis of a batch."""
    return isinstance(axis, ast.Constant) and isinstance(axis.value, int) and axis.value >= 3


def _reshape_by_position(module: Module, call: ast.Call) -> Plan | None:
    """NumPy 1 and 2 have no name for the shape in common."""
    parameters = ("a", "newshape", "order")
    arguments = bind(parameters, call)
    if not arguments or "newshape" not in arguments:
        return None
    values = ", ".join(hole(arguments[name]) for name in parameters if name in arguments)
    edit = Replace(call, f"{hole(call.func)}({values})")
    return change(NUMPY_2, module, call, "np.reshape no longer has these keywords", edit)


def list_indices(origins: Origins, module: Module) -> Iterator[Plan]:
    """NumPy 1 took a list that holds a sequence or a slice for a tuple: an index for each axis."""
    for node in module.nodes_of(ast.Subscript):
        if isinstance(index := node.slice, ast.Name | ast.List):
            found = origins.each([Origin(index)], surely=True)
            fits = all(not keys and _indexes_axes(origins, value) for value, keys in found)
            if fits and origins.of(index, surely=True):
                message = "NumPy now reads a list of indices as one index, for the first axis"
                yield change(NUMPY_2, module, index, message, Replace(index, f"tuple({hole(index)})"))


def _indexes_axes(origins: Origins, node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _has_slices(node.left) or _has_slices(node.right)
    is_short = isinstance(node, ast.List) and len(node.elts) <= 32  # NumPy 1's most axes
    return _has_slices(node) or is_short and any(_is_sequence(origins, item) for item in node.elts)  # type: ignore[attr-defined]


def _has_slices(node: ast.AST) -> bool:
    items = node.elts if isinstance(node, ast.List) else [node.elt] if isinstance(node, ast.ListComp) else []
    return any(called_word(item) == "slice" for item in items)


def _is_sequence(origins: Origins, node: ast.AST) -> bool:
    found = origins.of(node, surely=True)
    return bool(found) and all(
        not keys
        and (isinstance(value, ast.List | ast.Tuple | ast.ListComp) or called_word(value) in _SEQUENCES)
        for value, keys in found
    )


def _may_be_ragged(origins: Origins, rows: ast.expr) -> bool:
    """Whether the code shows rows whose length depends on data, or that pair an array with something else."""
    for value in origins.nodes(rows):
        if called_word(value) == "texts_to_sequences":
            return True
        if isinstance(value, ast.List | ast.Tuple):
            lengths = (len(v.elts) if hasattr(v, "elts") else -1 for v in value.elts if _is_literal(v))
            if len(set(lengths)) > 1:
                return True
    for row, keys in origins.of(rows, None):
        if keys == (None,) and origins.callee(row) == "zip":
            assert isinstance(row, ast.Call)
            columns = [node for argument in row.args for node in origins.of(argument, None)]
            if not all(isinstance(n, ast.Constant) or called_word(n) == "range" for n, _ in columns):
                return True
        elif not keys and _varies(origins, row):
            return True
    return False


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.List | ast.Tuple):
        return not any(isinstance(item, ast.Starred) for item in node.elts)
    return isinstance(node, ast.Constant)


def _varies(origins: Origins, row: ast.AST) -> bool:
    if isinstance(row, ast.Call) and called_word(row) in ("list", "array", "asarray") and row.args:
        return any(
            not isinstance(n, ast.Call) and _varies(origins, n) or called_word(n) in _OF_ANY_LENGTH
            for n in origins.nodes(row.args[0])
            if not isinstance(n, ast.List | ast.Tuple) or not n.elts
        )
    if isinstance(row, ast.ListComp):
        loop = row.generators[0]
        return bool(loop.ifs) or called_word(loop.iter) not in ("range", "xrange")
    if isinstance(row, ast.List | ast.Tuple):
        if not row.elts:
            return isinstance(row, ast.List)  # it is filled later
        is_table = all(isinstance(item, ast.List | ast.Tuple) for item in row.elts)
        return len(row.elts) > 1 and not is_table and any(_is_sequence(origins, item) for item in row.elts)
    return called_word(row) in _OF_ANY_LENGTH


def _loads_objects(call: ast.Call) -> bool:
    if given(call, 2, "allow_pickle"):
        return False
    return last_word(parent(call)) in ("item", "tolist") or given(call, 4, "encoding") is not None


def _from_buffer(call: ast.Call) -> list[Edit]:
    arguments = bind(("string", "dtype", "count", "sep"), call)
    if not arguments or "sep" in arguments and text_of(arguments["sep"]) != "":
        return []
    edits: list[Edit] = [Replace(call.func, f"{NUMPY}.frombuffer")]
    edits += [Rename(keyword, "buffer") for keyword in call.keywords if keyword.arg == "string"]
    if separator := arguments.get("sep"):
        edits.append(Remove(separator if separator in call.args else parent(separator) or separator))
    if last_word(parent(call)) not in _COPYING_METHODS:  # frombuffer gives a view that cannot be written to
        edits.insert(0, Replace(call, f"{hole(call)}.copy()"))
    return edits


def _may_be_array(origins: Origins, node: ast.expr) -> bool:
    """False for what comes from another library, or may be the project's own class."""
    if any(origins.comes_from(node, package) for package in _ARRAY_PACKAGES):
        return True
    is_foreign = any("." in (origins.callee(n) or origins.name(n)) for n in origins.nodes(node))
    return not is_foreign and not origins.defines("tostring")
