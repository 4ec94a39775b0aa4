"""The rewrite that the catalogue alone decides: the native name and arguments, or else the compat form."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.handed_modules import is_followed_alias
from tf1migrate.analysis.names import V1
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, Route
from tf1migrate.catalog.symbols import Needs, Symbol, lookup
from tf1migrate.codemods.calls.arguments import bound_arguments, refit
from tf1migrate.codemods.calls.guards import allows, is_idle
from tf1migrate.codemods.calls.use import File, Use
from tf1migrate.core.edits import Edit
from tf1migrate.core.imports import TF, stand_in


def use_of(file: File, mention: Mention) -> Use:
    symbol, call = mention.name.symbol, mention.call
    arguments = bound_arguments(symbol, call) if symbol and call else None
    return Use(file, mention.name.spelling, mention.node, call, arguments)


def native_edits(mention: Mention, use: Use) -> list[Edit] | None:
    """The edits to the arguments with which the native name gives the same results; None if none do."""
    symbol = mention.name.symbol
    if symbol is None or symbol.native is None or not allows(symbol.name, use):
        return None
    if symbol.is_module:
        # Handed to other code, as in `getattr(tf.train, name)`, it must still hold its TF1 members.
        return [] if mention.name.written != mention.name.spelling or _is_only_named(mention, use) else None
    if symbol.parameters is None or symbol.native_parameters is None:
        return []
    if use.call is None or use.arguments is None:
        return [] if _fits_unseen_arguments(mention, symbol, use) else None
    targets: dict[ast.expr, str | None] = {}
    for name, value in use.arguments.items():
        target = symbol.renamed.get(name, name)
        is_given_twice = target != name and target in use.arguments
        if _is_taken(symbol, name, target) and not is_given_twice:
            targets[value] = target
        elif is_idle(name, value):
            targets[value] = None
        else:
            return None
    given = set(targets.values())
    extra = {name: code for name, code in symbol.added.items() if name not in given}
    is_complete = symbol.required <= given | extra.keys() or symbol.name.startswith("data.Dataset")
    if not is_complete or not all(extra.values()):
        return None
    return refit(use.call, targets, symbol.native_parameters, extra)


def compat_edits(symbol: Symbol, use: Use) -> list[Edit]:
    """The edits that bring the arguments of a call from before TF 1.0 up to TF 1.15."""
    shared = lookup(symbol.name)
    if use.call is None or not use.arguments or shared is None or not shared.parameters:
        return []
    targets = {value: name for name, value in use.arguments.items()}
    return refit(use.call, targets, shared.parameters)


def compat_code(symbol: Symbol, target: str) -> str | None:
    """The form that keeps the TF1 meaning, if the target release has one."""
    if symbol.needs is Needs.TF_2_15 and target == "latest":
        symbol = lookup(symbol.name) or symbol  # `estimator.StopAtStepHook` lives on in `train`
    if symbol.compat is None or symbol.needs is Needs.TF_2_15 and target == "latest":
        return None
    module, path = symbol.compat
    root = {V1: f"{TF}.compat.v1", "tensorflow": TF}.get(module) or stand_in(module)
    return f"{root}.{path}".rstrip(".")


def is_spelled_natively(mention: Mention) -> bool:
    """Whether the name is right as it stands, once any `tf` that is compat.v1 has become TensorFlow."""
    name = mention.name
    if name.symbol is None or name.symbol.native != name.spelling:
        return False
    return name.route is Route.BARE or name.route is Route.V1 and is_through_tf(mention)


def is_through_tf(mention: Mention) -> bool:
    """Whether a compat.v1 name is written as `tf.x`, which stops meaning that when the import changes."""
    return mention.root.id == "tf" and getattr(parent(mention.root), "attr", "") != "compat"


def _is_taken(symbol: Symbol, name: str, target: str) -> bool:
    """Whether the native function takes an argument: by name, or as it did through `*` or `**`."""
    native = symbol.native_parameters or ()
    if target in native:
        return True
    if not target or name in (symbol.parameters or ()):
        return False
    return any(parameter.startswith("*" if "[" in name else "**") for parameter in native)


def _is_only_named(mention: Mention, use: Use) -> bool:
    above = parent(mention.node)
    if isinstance(above, ast.Assign):
        return mention.name.route is Route.BARE and is_followed_alias(use.file.names, mention.node)
    function = getattr(getattr(above, "func", None), "id", "")
    return function in ("hasattr", "print", "dir", "help") or isinstance(above, ast.Compare)


def _fits_unseen_arguments(mention: Mention, symbol: Symbol, use: Use) -> bool:
    """Whether a function that is passed on, or called with `*` or `**`, takes what it used to."""
    old, new = symbol.parameters or (), symbol.native_parameters or ()
    old = old[1:] if old[:1] == ("_sentinel",) else old  # it only made TF1 refuse positional arguments
    # A lone parameter is hardly ever named, and with no compat form the use would be blocked.
    is_same = old == new[: len(old)] or not old or len(old) == len(new) == 1 and symbol.compat is None
    if use.call is not None:
        is_hidden = any(isinstance(a, ast.Starred) for a in use.call.args)
        is_hidden |= any(keyword.arg is None for keyword in use.call.keywords)
        # Otherwise TF 1.15 would have refused the call, so it was written for TF2.
        return is_same and not symbol.added if is_hidden else symbol.survives or is_same
    if is_same and not symbol.added or symbol.name[:1].isupper() or symbol.name.startswith("keras."):
        return not any(
            keyword.arg in symbol.renamed for call in _calls(mention, use) for keyword in call.keywords
        )
    in_place = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
    for call in _calls(mention, use):
        is_partial = mention.node in call.args
        if len(call.args) - is_partial > in_place or any(k.arg not in new for k in call.keywords):
            return False
    return not symbol.added and in_place >= max(1, len(symbol.required))


def _calls(mention: Mention, use: Use) -> Iterator[ast.Call]:
    """The calls in sight of a function that is not called where it is named."""
    above = parent(mention.node)
    if isinstance(above, ast.Call) and "partial" in ast.unparse(above.func):
        yield above
    index = use.file.module.index
    for holder in _holders(mention.node):
        for read in index.uses(holder):
            entry = parent(read)  # of a table of functions
            if call := call_of(entry if isinstance(entry, ast.Subscript) else read):
                yield call


def _holders(node: ast.AST) -> list[str]:
    """The variables, attributes and parameters that a value is given to, alone or in a table."""
    above = parent(node)
    if isinstance(above, ast.IfExp | ast.BoolOp | ast.Dict | ast.List | ast.Tuple):
        return _holders(above)
    if isinstance(above, ast.arguments):
        pairs = zip(above.args[::-1], above.defaults[::-1], strict=False)
        by_name = zip(above.kwonlyargs, above.kw_defaults, strict=True)
        return [parameter.arg for parameter, default in (*pairs, *by_name) if default is node]
    targets = above.targets if isinstance(above, ast.Assign) else []
    targets = [above.target] if isinstance(above, ast.AnnAssign | ast.NamedExpr) else targets
    return [last_word(part) for target in targets for part in getattr(target, "elts", [target])]
