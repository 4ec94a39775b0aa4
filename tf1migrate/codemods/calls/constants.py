"""What the code around an expression shows beyond doubt about its value."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.scopes import ancestors, class_of, function_of, own_returns, parent, statement_of
from tf1migrate.codemods.calls.use import File
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.source.syntax import start_of

UNKNOWN = object()
DEPTH = 12
_TF_PREFIX = re.compile(r"tensorflow\.(?:compat\.v[12]\.)*")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_PURE_CALLS = {"format", "str", "len", "int", "float", "list", "tuple", "values", "get_shape", "as_list"}
_LIST_CHANGES = {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update"}


def project_uses(file: File, pattern: str) -> bool:
    return uses_name(file.names.project, pattern)


def is_seeded(file: File) -> bool:
    """Whether the project sets a global seed."""
    return project_uses(file, "set_random_seed|set_seed")


def was_eager(file: File) -> bool:
    """Whether the project ran eagerly on TF1 already."""
    return uses_name(file.names.project.original, "enable_eager_execution|enable_v2_behavior")


def tf_name(file: File, node: ast.AST | None) -> str:
    """`nn.relu` for any spelling of that name, and "" for what is not TensorFlow's."""
    full = node and file.names.resolve(node)
    prefix = _TF_PREFIX.match(full or "")
    return prefix.string[prefix.end() :] if prefix else ""


def called(file: File, node: ast.AST | None) -> str:
    """The last word of the TensorFlow function that a node calls, or ""."""
    return tf_name(file, node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def is_pure(file: File, node: ast.expr) -> bool:
    """Whether leaving an expression out changes nothing else."""
    return all(
        last_word(part.func) in _PURE_CALLS or tf_name(file, part.func)
        if isinstance(part, ast.Call)
        else not isinstance(part, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
        for part in ast.walk(node)
    )


def is_repeatable(node: ast.expr | None) -> bool:
    """Whether an expression may be written twice: it only looks something up."""
    if isinstance(node, ast.Subscript):
        return is_repeatable(node.value) and is_repeatable(node.slice)
    if isinstance(node, ast.Attribute):
        return is_repeatable(node.value)
    if isinstance(node, ast.UnaryOp):
        return is_repeatable(node.operand)
    return isinstance(node, ast.Name | ast.Constant)


def bindings(file: File, name: ast.Name) -> list[ast.AST]:
    owner = file.module.index.scope_of(name).owner(name.id)
    return owner.bindings[name.id] if owner else []


def binding(file: File, name: ast.Name) -> ast.AST | None:
    """The one binding that a read of a name can see, if there is just one."""
    found = bindings(file, name)
    if len(found) <= 1:
        is_its_own = (
            bool(found) and isinstance(own := parent(found[0]), ast.Assign) and own in ancestors(name)
        )
        return found[0] if found and not is_its_own else None
    function = function_of(name)
    if any(function_of(other) is not function for other in found):
        return None
    statement = statement_of(name)
    earlier = [b for b in found if start_of(b) < start_of(statement)]
    if not earlier:
        return None
    nearest = max(earlier, key=start_of)
    if isinstance(nearest, ast.arg):
        around = list(ancestors(name))
    else:
        source = statement_of(nearest)
        around = [name, *ancestors(name)]
        block: list[ast.stmt] = next(
            (v for _, v in ast.iter_fields(parent(source) or source) if _holds(v, source)), []
        )
        entered = next((i for i, node in enumerate(around) if node in block), None)
        if entered is None:
            return None
        around = around[: entered + 1]
    loops = {node for node in around if isinstance(node, ast.For | ast.While)}
    return None if any(loops.intersection(ancestors(other)) for other in found) else nearest


def assigned(file: File, node: ast.AST) -> ast.expr | None:
    """The expression that a name, or an attribute of `self`, was given."""
    target: ast.AST | None = None
    if isinstance(node, ast.Name):
        target = binding(file, node)
    elif isinstance(node, ast.Attribute) and last_word(node.value) == "self":
        stores = [a for a in file.module.index.attributes[node.attr] if isinstance(a.ctx, ast.Store)]
        if len(stores) == 1 and class_of(stores[0]) is class_of(node):
            target = stores[0]
    above = target and parent(target)
    if isinstance(above, ast.Tuple) and isinstance(statement := parent(above), ast.Assign):
        values = statement.value.elts if isinstance(statement.value, ast.Tuple) else []
        is_plain = not any(isinstance(item, ast.Starred) for item in (*above.elts, *values))
        if is_plain and len(values) == len(above.elts):
            return next(value for item, value in zip(above.elts, values, strict=True) if item is target)
    return above.value if isinstance(above, ast.Assign) else None


def origin(file: File, node: ast.expr) -> ast.expr:
    """An expression with plain names followed back to what they were given."""
    for _ in range(DEPTH):
        value = assigned(file, node)
        if value is None or (isinstance(value, ast.List | ast.Dict) and _may_change(file, node)):
            break
        node = value
    return node


def mentions(file: File, node: ast.AST) -> list[ast.expr]:
    """The reads in the file of the same variable, or of any attribute of that name."""
    index = file.module.index
    if isinstance(node, ast.Attribute):
        return [other for other in index.attributes[node.attr] if isinstance(other.ctx, ast.Load)]
    return [*index.reads_like(node)] if isinstance(node, ast.Name) else []


def constant(file: File, node: ast.expr | None, default: object = UNKNOWN, depth: int = 0) -> Any:
    """A Python value that is plain from the code, or UNKNOWN. `default` stands for no node at all."""
    if node is None:
        return default
    node = origin(file, node)
    if isinstance(node, ast.Constant):
        return node.value
    if depth > DEPTH:
        return UNKNOWN
    if isinstance(node, ast.List | ast.Tuple):
        items = [constant(file, item, depth=depth + 1) for item in node.elts]
        return UNKNOWN if UNKNOWN in items else items
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = constant(file, node.operand, depth=depth + 1)
        return -value if is_number(value) else UNKNOWN
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        left, right = (constant(file, side, depth=depth + 1) for side in (node.left, node.right))
        if is_number(left) and is_number(right) and right:
            return _ARITHMETIC[type(node.op)](left, right)
    return UNKNOWN


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def items(file: File, node: ast.expr | None) -> list[ast.expr] | None:
    """The items of what is plainly a list or a tuple."""
    node = node and origin(file, node)
    if isinstance(node, ast.List | ast.Tuple) and not any(isinstance(i, ast.Starred) for i in node.elts):
        return node.elts
    return None


def results(file: File, node: ast.expr | None) -> list[ast.expr] | None:
    """What a function of this file returns. None for any other value."""
    node = node and origin(file, node)
    if isinstance(node, ast.Lambda):
        return [node.body]
    function = binding(file, node) if isinstance(node, ast.Name) else None
    if not isinstance(function, ast.FunctionDef):
        return None
    return [r.value for r in own_returns(function) if r.value]


def _may_change(file: File, node: ast.expr) -> bool:
    for read in mentions(file, node):
        above = parent(read)
        if isinstance(above, ast.Attribute) and above.attr in _LIST_CHANGES:
            return True
        if isinstance(above, ast.Subscript) and not isinstance(above.ctx, ast.Load):
            return True
    return False


def _holds(field: object, statement: ast.stmt) -> bool:
    return isinstance(field, list) and statement in field
