"""The parameters that functions have after the lift."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tf1migrate.analysis.interpreter.values import Frame, Node
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS
from tf1migrate.codemods.sessions.plan.function_kinds import Form, is_inner, nodes_under
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.templates import call
from tf1migrate.core.edits import Append, Edit, Remove

TAPE = "tape"


def parameters_of(shared: Shared, function: ast.FunctionDef) -> list[str]:
    """As they were, less the `self` of a method."""
    signature = function.args
    names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)]
    return names[1:] if receiver_of(shared, function) else names


def receiver_of(shared: Shared, function: ast.FunctionDef) -> str | None:
    is_method = shared.units.contexts[function][0].receiver is not None
    return (
        [*function.args.posonlyargs, *function.args.args][0].arg if is_method and function.args.args else None
    )


def self_in(shared: Shared, function: ast.AST | None) -> str:
    """What the code that stays in a function calls its object. A method keeps its own word for it."""
    if isinstance(function, ast.FunctionDef) and shared.units.forms.get(function) is Form.MEMBER:
        return receiver_of(shared, function) or "self"
    return "self"


def gone_parameters(shared: Shared, function: ast.AST) -> set[str]:
    bindings = (binding for frame in shared.units.contexts[function] for binding in frame.history)
    return {
        binding.name for binding in bindings if not binding.steps and shared.staging.is_gone(binding.value)
    }


def captured(shared: Shared, frame: Frame) -> dict[str, Node]:
    """Per-run values that a function read from outside, and now has to be given."""
    if shared.units.form(frame) is Form.PURE and is_inner(frame):
        return {}
    nodes = shared.units.free_reads.get(frame, {})
    return {shared.key_of(node): node for node in nodes}


def extra_parameters(shared: Shared, function: ast.AST) -> list[str]:
    frames = shared.units.contexts[function]
    names = list(dict.fromkeys(name for frame in frames for name in captured(shared, frame)))
    takes_tape = any(node.op in GRADIENTS for frame in frames for node in nodes_under(*frame.steps))
    names += [TAPE] * takes_tape
    if clash := next((n for n in names if n in frames[0].module.index.scopes[function].bindings), None):
        raise Obstacle.FUNCTION_SIGNATURE.at(
            shared.at(function), f"this function has to be given `{clash}`, but has a variable of that name"
        )
    return names


def new_parameters(shared: Shared, function: ast.FunctionDef) -> list[str]:
    """Of a function that stays one; for a `tf.Module`, of its constructor."""
    old, form = parameters_of(shared, function), shared.units.forms.get(function, Form.HOST)
    if form is Form.PURE:
        return old + extra_parameters(shared, function)
    gone, handed = gone_parameters(shared, function), list(shared.handed.get(function, ()))
    if form is Form.LAYER:
        index = shared.module_of(function).index
        own = index.scopes[function]
        used = {
            name for name in old if any(scope.owner(name) is own for _, scope in index.reads.get(name, ()))
        }
        return [n for n in old if (function, n) in shared.built_with or n not in used | gone] + handed
    added = list(shared.threaded.get(function, ()))
    kept = [name for name in old if name not in gone or name in added]
    return kept + [name for name in added if name not in old] + handed


def call_parameters(shared: Shared, function: ast.FunctionDef) -> list[str]:
    """Of a layer's `__call__`."""
    built = new_parameters(shared, function)
    kept = gone_parameters(shared, function) | {
        name for other, name in shared.called_with if other is function
    }
    return [n for n in parameters_of(shared, function) if n in kept and n not in built] + extra_parameters(
        shared, function
    )


def is_changed(shared: Shared, function: ast.AST) -> bool:
    if not isinstance(function, ast.FunctionDef) or function not in shared.units.contexts:
        return False
    is_class = shared.units.forms.get(function) in (Form.LAYER, Form.BUILDER)
    return is_class or new_parameters(shared, function) != parameters_of(shared, function)


def header(shared: Shared, function: ast.FunctionDef, name: str, parameters: Sequence[str]) -> str:
    """A `def` line whose parameters keep the annotations and defaults that they had."""
    signature = _plain_signature(shared, function)
    declared = {parameter.arg: parameter for parameter in (*signature.args, *signature.kwonlyargs)}
    defaults = dict(
        zip(reversed([p.arg for p in signature.args]), reversed(signature.defaults), strict=False)
    )
    defaults |= {p.arg: d for p, d in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if d}
    texts, has_default = [], False
    for parameter in parameters:
        annotation = declared[parameter].annotation if parameter in declared else None
        text = f"{parameter}: {shared.copies.of(annotation)}" if annotation else parameter
        if parameter in defaults:
            text, has_default = f"{text}={shared.copies.of(defaults[parameter])}", True
        elif has_default or parameter in shared.handed.get(function, ()):
            text += "=None"
        texts.append(text)
    return call(f"def {name}", texts)


def edits(shared: Shared, function: ast.FunctionDef) -> list[Edit]:
    """Of the parameters of a function that stays one."""
    old, new = parameters_of(shared, function), new_parameters(shared, function)
    if old == new:
        return []
    signature = _plain_signature(shared, function)
    if any(parameter.arg not in new for parameter in signature.kwonlyargs):
        raise Obstacle.FUNCTION_SIGNATURE.at(
            shared.at(function), "a function that has to lose a parameter takes it after `*`"
        )
    gone = [parameter for parameter in signature.args if parameter.arg in old and parameter.arg not in new]
    optional = signature.args[len(signature.args) - len(signature.defaults) :]
    has_default, handed = any(p not in gone for p in optional), shared.handed.get(function, ())
    added = ", ".join(name + "=None" * (has_default or name in handed) for name in new if name not in old)
    return [*map(Remove, gone), *([Append(function, added)] if added else [])]


def _plain_signature(shared: Shared, function: ast.FunctionDef) -> ast.arguments:
    if function.args.vararg or function.args.kwarg or function.args.posonlyargs:
        raise Obstacle.FUNCTION_SIGNATURE.at(
            shared.at(function), "a function that has to change takes `*` or `**` arguments"
        )
    return function.args
