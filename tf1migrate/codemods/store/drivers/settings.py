"""A Session's settings, as those of the process."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import called_word, last_word, text_of
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import ancestors, bound_name, is_main_block, parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.roles import Does, root_of
from tf1migrate.core.edits import Insert, hole
from tf1migrate.core.imports import TF, stand_in, support
from tf1migrate.source.syntax import block_of

_GROWTH = f'{stand_in("os")}.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"'
_FRACTION = "per_process_gpu_memory_fraction"
_NO_LIMIT = "GPU memory now grows as needed; tf.config can set a limit in megabytes"
_LATE = "TensorFlow takes this setting only before its first tensor; move the call to the program's start"
_DEFAULTS = ("allow_soft_placement", "gpu_options", "allocator_type")
_PURE = ("str", "int", "cpu_count")
_THREADS = ("intra_op_parallelism_threads", "inter_op_parallelism_threads")
_OF_DEVICES = ("device_count", "visible_device_list")


def move_settings(draft: Draft) -> None:
    """Devices are set up with the first variable, so these go as far up as they can."""
    first_lines: dict[ast.Module, dict[str, None]] = {}
    computed: dict[ast.stmt, dict[str, ast.expr]] = {}
    for node, name, value in _settings(draft):
        known = value.value if isinstance(value, ast.Constant) else ...
        if name in _DEFAULTS or known in (False, None, "") or name == "device_count" and _spares_gpus(value):
            continue
        if name == "log_device_placement":
            statement = statement_of(node)
            draft.edit(
                statement, Insert(statement, f"{TF}.debugging.set_log_device_placement({hole(value)})")
            )
            draft.restarts.add(statement)
        elif code := _code(draft, name, value):
            draft.reviews += [(node, _NO_LIMIT, "GPU memory fraction")] * (name == _FRACTION)
            first_lines.setdefault(draft.facts.module_of(node).tree, {})[code] = None
        elif name in (*_THREADS, *_OF_DEVICES) and not _is_conditional(value, statement_of(node)):
            computed.setdefault(_earliest(draft, statement_of(node), value), {})[name] = value
        else:
            reason = f"the Session setting `{name}` has no TF2 form that can be written here"
            draft.refuse(Obstacle.SESSION_SETUP, node, reason)
    for tree, lines in first_lines.items():
        first = next(statement for statement in tree.body if not _is_preamble(statement))
        draft.edit(first, Insert(first, "\n".join(lines)), works_in_graph_mode=True)
    for statement, values in computed.items():
        _configure(draft, statement, values)
    for call in draft.roles.calls_of("enable_resource_variables"):
        draft.remove(statement_of(call))


def _settings(draft: Draft) -> Iterator[tuple[ast.AST, str, ast.expr]]:
    for call in draft.roles.calls_of("ConfigProto", "GPUOptions"):
        yield from ((call, keyword.arg or "**", keyword.value) for keyword in call.keywords)
    for node in draft.roles.nodes:
        target = node.targets[0] if isinstance(node, ast.Assign) else None
        if isinstance(target, ast.Attribute) and Sort.CONFIG in draft.facts.sorts(target.value):
            draft.remove(node)
            yield node, target.attr, node.value


def _spares_gpus(counts: ast.expr) -> bool:
    """TF1 did not know the key `"gpu"`, and one CPU device stands for any number."""
    return isinstance(counts, ast.Dict) and all(text_of(key) not in ("GPU", None) for key in counts.keys)


def _code(draft: Draft, name: str, value: ast.expr) -> str | None:
    """For the top of the file."""
    if name in ("allow_growth", _FRACTION):
        return _GROWTH
    if _is_conditional(value, None) or len(draft.roles.calls_of("ConfigProto")) > 1:
        return None
    if name in _THREADS and isinstance(value, ast.Constant):
        return f"{TF}.config.threading.set_{name}({value.value!r})"
    if name == "device_count" and ast.unparse(value) == "{'GPU': 0}":
        return f'{TF}.config.set_visible_devices([], "GPU")'
    return None


def _is_conditional(value: ast.expr, within: ast.stmt | None) -> bool:
    outer = (above for above in ancestors(value) if not (isinstance(above, ast.If) and is_main_block(above)))
    found = (above for above in outer if isinstance(above, ast.If | ast.IfExp | ast.BoolOp | ast.Lambda))
    return any(within is None or within in ancestors(above) for above in found)


def _configure(draft: Draft, statement: ast.stmt, values: dict[str, ast.expr]) -> None:
    roles = draft.roles
    arguments = ", ".join(f"{name}={hole(value)}" for name, value in values.items())
    draft.edit(statement, Insert(statement, f"{support('device_settings')}.configure({arguments})"))
    if Does.BUILD not in roles.does(statement):
        draft.restarts.add(statement)  # so that it stays out of the function that builds the model
    built = draft.tally({call for call in roles.calls if Does.BUILD in roles.own(call)}).before
    if built.get(statement) == 0:
        return
    for name, value in values.items():
        bindings = (binding for read in ast.walk(value) for binding in draft.facts.reaching.get(read, ()))
        is_in_model = any(isinstance(b, ast.Name) and built.get(statement_of(b)) for b in bindings)
        if name in _OF_DEVICES or is_in_model:
            draft.refuse(Obstacle.SESSION_SETUP, value, f"TF2 needs `{name}` before the model is built")
        else:
            draft.reviews.append((value, _LATE, "threads"))


def _earliest(draft: Draft, statement: ast.stmt, value: ast.expr) -> ast.stmt:
    """The first statement that builds, of those before which `value` is what it will be at `statement`."""
    if any(isinstance(n, ast.Call) and called_word(n) not in _PURE for n in ast.walk(value)):
        return statement
    found = place = statement
    while True:
        block, above = block_of(place), parent(place)
        if place is not block[0]:
            place = block[block.index(place) - 1]
        elif isinstance(above, ast.With):
            place = above
        else:
            return found
        passed: list[ast.AST] = [*above.items] if isinstance(above, ast.With) and place is above else [place]
        if any(_may_change(draft, code, value) for code in passed):
            return found
        found = place if Does.BUILD in draft.roles.does(place) else found


def _may_change(draft: Draft, code: ast.AST, value: ast.expr) -> bool:
    """Whether it, or what it calls, may set one of the value's names or members, or parse its flags."""
    words = {last_word(node) for node in ast.walk(value) if isinstance(node, ast.Name | ast.Attribute)}
    roots = words - {*_PURE, "self"}
    pending = [code]
    for node in (node for root in pending for node in ast.walk(root)):
        if isinstance(node, ast.Call):
            pending += draft.roles.called(node).difference(pending)
            is_asked = last_word(root_of(node.func)) in roots and not draft.roles.called(node)
            if is_asked or called_word(node) == "setattr":
                return True
        elif isinstance(node, ast.alias):
            if bound_name(node) in roots:
                return True
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            changed = root_of(node) if isinstance(node, ast.Subscript) else node
            if last_word(changed) in words:
                return True
    return False


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)
