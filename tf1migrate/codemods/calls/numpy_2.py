"""What record writers and readers use of NumPy, and NumPy has since removed.

https://numpy.org/doc/stable/numpy_2_0_migration_guide.html
"""

from __future__ import annotations

import ast

from tf1migrate.analysis.names import Reference
from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.calls.call import Call, plan, plan_attribute
from tf1migrate.codemods.calls.constants import DEPTH, call_of, constant, last_word, origin
from tf1migrate.codemods.calls.template import operand
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import NUMPY
from tf1migrate.core.rules import Rule

NUMPY_2 = Rule(
    "numpy-2",
    "Names that NumPy has removed become their replacements.",
    "Current TensorFlow runs on NumPy 2, which has no tostring, no binary fromstring and no np.float.",
    before="image.tostring()",
    after="image.tobytes()",
)

_BUILTINS = {
    **{name: name for name in ("bool", "complex", "float", "int", "object", "str")},
    "unicode": "str",
}
_RENAMED = {
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    "alltrue": "all",
    "bool8": "bool_",
    "cfloat": "complex128",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "int0": "intp",
    "product": "prod",
    "round_": "round",
    "sometrue": "any",
    "string_": "bytes_",
    "unicode_": "str_",
}
_ARRAY_PACKAGES = {
    "numpy",
    "tensorflow",
    "cv2",
    "scipy",
    "skimage",
    "imageio",
    "matplotlib",
    "librosa",
    "PIL",
}
_COPYING_METHODS = ("astype", "copy", "tolist")


@scans_file
def removed_names(file: File) -> list[Plan]:
    plans = []
    attributes = file.module.index.attributes
    if any(name in attributes for name in (*_BUILTINS, *_RENAMED, "fromstring", "asscalar", "NINF")):
        plans += [_reference(file, reference) for reference in file.names.references("numpy")]
    for method in attributes.get("tostring", ()):
        call = call_of(method)
        if call and not call.args and not call.keywords and _may_be_array(file, method.value):
            plans.append(plan_attribute(NUMPY_2, file, method, "tobytes"))
    return [found for found in plans if found]


def _reference(file: File, reference: Reference) -> Plan | None:
    node, _, full = reference
    name, *rest = full.split(".")[1:] or [""]
    for _word in rest:
        node = node.value if isinstance(node, ast.Attribute) else node
    if not isinstance(node, ast.Attribute) or node.attr != name or not isinstance(node.ctx, ast.Load):
        return None
    call, code = call_of(node), None
    if name in _BUILTINS and (name != "bool" or file.is_tf1):  # NumPy 2 has a `bool` again
        is_shadowed = file.module.index.scope_of(node).owner(_BUILTINS[name])
        code = None if is_shadowed else _BUILTINS[name]
    elif name in _RENAMED:
        code = f"{NUMPY}.{_RENAMED[name]}"
    elif name == "NINF":
        code = f"(-{NUMPY}.inf)"
    elif name == "asscalar" and call and len(call.args) == 1 and not isinstance(call.args[0], ast.Starred):
        node, code = call, f"{operand(file.module, call.args[0])}.item()"
    elif name == "fromstring" and call:
        node, code = call, _from_buffer(file, call)
    return plan(NUMPY_2, file, node, code, f"NumPy no longer has this form of {name}") if code else None


def _from_buffer(file: File, node: ast.Call) -> str | None:
    arguments = bind(("string", "dtype", "count", "sep"), node)
    if not arguments or constant(file, arguments.get("sep"), "") != "":
        return None
    call = Call(file, "fromstring", node, arguments)
    call.drop("sep")
    code = call.to(f"{NUMPY}.frombuffer", "buffer dtype count", {"string": "buffer"})
    # frombuffer gives a view that cannot be written to.
    return code if last_word(parent(node)) in _COPYING_METHODS else f"{code}.copy()"


def _may_be_array(file: File, node: ast.expr) -> bool:
    """False for what comes from another library, or may be the project's own class."""
    for _ in range(DEPTH):
        node = origin(file, node)
        if package := (file.names.resolve(node) or "").partition(".")[0]:
            return package in _ARRAY_PACKAGES
        if not isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
            break
        node = node.func if isinstance(node, ast.Call) else node.value
    return not file.names.project.defines("tostring")
