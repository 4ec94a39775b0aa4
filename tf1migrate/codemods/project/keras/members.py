"""What programs did to the layers and models of old Keras, and in layers of their own."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.keras_use import keras_references
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, call_of, called_word, given, is_spread, last_word
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.project.keras.rules import KERAS
from tf1migrate.codemods.project.moved_names import change
from tf1migrate.core.edits import Insert, Plan, Remove, Rename, Replace, hole
from tf1migrate.core.imports import support

_HELPERS = support("keras_2")
_READ_ONLY = ("name", "trainable_weights", "non_trainable_weights")
_LAYER_HOMES = {"applications", "engine", "layers", "models", "Model", "Sequential"}


def standalone_members(origins: Origins, module: Module) -> Iterator[Plan]:
    for mend in (_assignments, _weights_by_position, _shapes, _popped_layers, _updates, _updaters):
        yield from mend(origins, module)


def batch_dots(origins: Origins, module: Module) -> Iterator[Plan]:
    """Until release 2.3 every axis but the last two was a batch axis. Now only the first is."""
    for node, name in keras_references(origins.project, module):
        if name == "backend.batch_dot" and not origins.name(node).startswith("tensorflow"):
            message = "batch_dot now gives another shape for more than three axes"
            yield change(KERAS, module, node, message, Replace(node, f"{_HELPERS}.batch_dot"))


def _assignments(origins: Origins, module: Module) -> Iterator[Plan]:
    for word in _READ_ONLY:
        for target in module.index.attributes.get(word, ()):
            if isinstance(target.ctx, ast.Store) and _is_layer(origins, target.value):
                yield change(KERAS, module, target, f"{word} is now read-only", Rename(target, f"_{word}"))


def _weights_by_position(origins: Origins, module: Module) -> Iterator[Plan]:
    for call in filter(None, map(call_of, module.index.attributes.get("add_weight", ()))):
        if call.args and not is_spread(call) and len(call.args) <= 2 and not given(call, -1, "shape"):
            is_shape = all(isinstance(n, ast.Tuple | ast.List) for n in origins.nodes(call.args[0]) or [call])
            if is_shape or len(call.args) == 1:
                edits = [Rename(a, f"{name}=") for a, name in zip(call.args, ("shape", "name"), strict=False)]
                yield change(KERAS, module, call, "add_weight now takes the name first", *edits)


def _shapes(origins: Origins, module: Module) -> Iterator[Plan]:
    for method in module.index.scopes:
        if not isinstance(method, ast.FunctionDef) or method.name != "build":
            continue
        if len(method.args.args) == 2 and _is_layer_class(origins, parent(method)):
            shape = method.args.args[1].arg
            body = method.body[ast.get_docstring(method) is not None :]
            reads = (n for statement in body for n in ast.walk(statement) if getattr(n, "id", "") == shape)
            users = {called_word(parent(read)) for read in reads}
            if users - {"build"} and "tuples" not in users:
                message = "a layer is now given TensorShapes, whose items are not plain integers"
                edit = Insert(body[0], f"{shape} = {_HELPERS}.tuples({shape})")
                yield change(KERAS, module, method, message, edit)


def _popped_layers(origins: Origins, module: Module) -> Iterator[Plan]:
    for call in filter(None, map(call_of, module.index.attributes.get("pop", ()))):
        match call.func:
            case ast.Attribute(value=ast.Attribute(value=model, attr="layers")):
                if _is_layer(origins, model) or not origins.defines("layers"):
                    code = f"{_HELPERS}.pop_layer({', '.join(map(hole, [model, *call.args]))})"
                    yield change(
                        KERAS, module, call, "`layers` is now a copy of the list", Replace(call, code)
                    )


def _updates(origins: Origins, module: Module) -> Iterator[Plan]:
    for call in filter(None, map(call_of, module.index.attributes.get("get_updates", ()))):
        if len(call.args) == 3 and not is_spread(call):
            weights, constraints, loss = call.args
            edits = Rename(weights, "params="), Remove(constraints), Rename(loss, "loss=")
            yield change(KERAS, module, call, "get_updates no longer takes constraints", *edits)


def _updaters(origins: Origins, module: Module) -> Iterator[Plan]:
    for node, name in keras_references(origins.project, module):
        call = call_of(node) if name == "backend.function" else None
        if call and isinstance(outputs := given(call, 1, "outputs"), ast.List) and not outputs.elts:
            message = "a function must now have an output"
            yield change(KERAS, module, node, message, Replace(node, f"{_HELPERS}.updater"))


def _is_layer(origins: Origins, node: ast.expr) -> bool:
    if last_word(node) == "self":
        return _is_layer_class(origins, next((a for a in ancestors(node) if type(a) is ast.ClassDef), None))
    makers = [getattr(origin.node, "func", origin.node) for origin in origins.of(node)]
    return any(
        last_word(maker) in ("layers", "get_layer")
        or _is_keras_layer(origins, maker)
        or any(_is_layer_class(origins, found) for found in origins.nodes(maker))
        for maker in makers
    )


def _is_layer_class(origins: Origins, node: ast.AST | None) -> bool:
    classes = [node] if isinstance(node, ast.ClassDef) else []
    for base in (base for found in classes for base in found.bases):
        if _is_keras_layer(origins, base):
            return True
        classes += [c for c in origins.nodes(base) if isinstance(c, ast.ClassDef) and c not in classes]
    return False


def _is_keras_layer(origins: Origins, maker: ast.AST) -> bool:
    """Or a model. A bare name is one that `import *` brought."""
    words = origins.name(maker).split(".")
    is_starred = words in (["Layer"], ["Model"], ["Sequential"])
    return is_starred or words[0] == "keras" and not _LAYER_HOMES.isdisjoint(words)
