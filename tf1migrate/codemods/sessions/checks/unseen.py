"""Code that the interpreter never reached, or that only the new text meets, must not be broken by a lift."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf1migrate.analysis.interpreter.join import identity
from tf1migrate.analysis.interpreter.values import (
    External,
    Frame,
    Imported,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.function_kinds import Form
from tf1migrate.codemods.sessions.plan.shared import Shared

_BUILTINS = {"zip", "list", "tuple", "dict", "float", "int", "len", "range", "isinstance", "super", "hasattr"}


def check_builtins(module: Module, names: Iterable[str]) -> None:
    """`names` are those that the new code calls."""
    for name in sorted(_BUILTINS.intersection(names)):
        bindings = [node for scope in module.index.scopes.values() for node in scope.bindings.get(name, ())]
        if bindings and not isinstance(bindings[0], ast.alias):
            reason = f"the new code needs the built-in `{name}`, which this hides"
            raise Obstacle.OUT_OF_SCOPE.at(module.location(bindings[0]), reason)


def check_unseen_code(shared: Shared, project: Project) -> None:
    """Code that the interpreter never reached must not use what the lift takes away or changes."""
    trace, placement = shared.trace, shared.placement
    names: set[str] = set()  # that other modules and objects could be asked for
    for space in (*trace.frames, *trace.instances):
        dropped = {
            b.name
            for b in space.history
            if placement.is_dropped(b)
            and not (isinstance(space, Frame) and shared.units.form(space) is Form.PURE)
        }
        if not isinstance(space, Frame) or space.outer is None:
            names |= dropped
        if isinstance(space, Frame) and shared.units.lexical_frame(space) is space:
            for name in dropped:
                for read, scope in space.module.index.reads.get(name, ()):
                    owner = scope.owner(name)
                    if (
                        owner
                        and owner.node is space.node
                        and read not in trace.evaluations
                        and not _is_moved(shared, read)
                    ):
                        raise Obstacle.SHARED_CODE.at(
                            space.module.location(read), f"`{name}` is used by code that is never reached"
                        )
    changed = {
        f.name: f
        for f in shared.units.contexts
        if signatures.is_changed(shared, f) and isinstance(f, ast.FunctionDef)
    }
    for name, function in list(changed.items()):
        if any(frame.call is None for frame in shared.units.contexts[function]):
            raise Obstacle.SHARED_CODE.at(
                shared.at(function),
                "this function has to change, but is called from code that cannot be seen",
            )
        if name == "__init__":
            changed[getattr(parent(function), "name", name)] = changed.pop(name)
    edited = [module for module in shared.modules.values() if module in shared.edited]
    for module in project.closure(edited, project.importers):
        index = module.index
        uses: list[ast.AST] = [
            use
            for name in (*names, *changed)
            for use in index.attributes.get(name, ())
            if isinstance(use.ctx, ast.Load)
        ]
        uses += [
            use
            for name in changed
            for use, scope in index.reads.get(name, ())
            if (owner := scope.owner(name)) is None
            or owner is index.top
            or owner.node is parent(changed[name])
        ]
        for use in uses:
            root = next((n for n in ast.walk(use) if isinstance(n, ast.Name)), None)
            is_external = root is not None and root.id in ("tf", "np", "os", "tensorflow", "FLAGS")
            if use not in trace.evaluations and not is_external and not _is_moved(shared, use):
                raise Obstacle.SHARED_CODE.at(
                    module.location(use),
                    f"`{ast.unparse(use)}` is used by code that this program never reaches",
                )
        for statement in (node for node in index.imports if isinstance(node, ast.ImportFrom)):
            source = project.find(module, statement.module or "", statement.level)
            tops = (frame for frame in trace.frames if frame.module.path == source and frame.outer is None)
            gone = {
                binding.name for frame in tops for binding in frame.history if placement.is_dropped(binding)
            }
            lost = gone.intersection(alias.name for alias in statement.names)
            unseen = [
                read
                for name in lost
                for read, _ in index.reads.get(name, ())
                if read not in trace.evaluations
            ]
            if lost and (unseen or statement not in shared.new_imports):
                raise Obstacle.SHARED_CODE.at(
                    module.location(statement), f"the tensor `{min(lost)}` is imported by name"
                )


def _is_moved(shared: Shared, node: ast.AST) -> bool:
    """Whether a node is in a branch, never taken, of code that moves whole."""
    return any(
        above in shared.placement.moved or shared.units.forms.get(above) is Form.PURE
        for above in ancestors(node)
    )


def check_same_global(shared: Shared, name: ast.Name, definition: ast.AST) -> None:
    """A base class's statement can move to a subclass in another file, which has other globals."""
    old, new = shared.module_of(name), shared.module_of(definition)
    if old is new or old.index.scope_of(name).owner(name.id) is not old.index.top:
        return
    tops = (frame for frame in shared.trace.frames if frame.node in (old.tree, new.tree))
    first, *others = (frame.slots[name.id].value if name.id in frame.slots else None for frame in tops)
    for other in others:
        is_same_import = (
            isinstance(first, External | Imported) and other and identity(first) == identity(other)
        )
        if not is_same_import:
            raise Obstacle.OUT_OF_SCOPE.at(
                shared.at(name), f"`{name.id}` means something else in the subclass's file"
            )
