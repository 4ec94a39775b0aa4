"""Code that the interpreter never reached, or that only the new text meets, must not be broken by a lift."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from tf1migrate.analysis.interpreter.values import (
    Frame,
    Namespace,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.signatures import lost_parameters

_BUILTINS = {"zip", "list", "tuple", "dict", "float", "int", "len", "range", "isinstance", "super", "hasattr"}


def check_builtins(module: Module, names: Iterable[str]) -> Iterator[Refusal]:
    """`names` are those that the new code calls."""
    for name in sorted(_BUILTINS.intersection(names)):
        bindings = [node for scope in module.index.scopes.values() for node in scope.bindings.get(name, ())]
        if bindings and not isinstance(bindings[0], ast.alias):
            reason = f"the new code needs the built-in `{name}`, which this hides"
            yield Obstacle.OUT_OF_SCOPE.at(module.location(bindings[0]), reason)


def check_unseen_code(program: TracedProgram) -> Iterator[Refusal]:
    """Code that the interpreter never reached must not use what the lift takes away or changes."""
    trace, contexts = program.trace, program.units.contexts
    for frame in trace.frames:
        yield from _check_variables(program, frame)
    changed = [f for f in contexts if isinstance(f, ast.FunctionDef) and lost_parameters(program.units, f)]
    for function in changed:
        if any(frame.call is None for frame in contexts[function]):
            reason = "this function has to change, but is called from code that cannot be seen"
            yield Obstacle.SHARED_CODE.at(program.at(function), reason)
    public = (*(frame for frame in trace.frames if frame.outer is None), *trace.instances)
    dropped = {name for space in public for name in _dropped(program, space)}
    for module in program.project.closure(program.involved, program.project.importers):
        for use in _uses(module, dropped, changed):
            if use not in trace.evaluations and not _is_external(use) and not _is_moved(program, use):
                reason = f"`{ast.unparse(use)}` is used by code that this program never reaches"
                yield Obstacle.SHARED_CODE.at(module.location(use), reason)
        yield from _check_imports(program, module)


def _dropped(program: TracedProgram, space: Namespace) -> set[str]:
    return {binding.name for binding in space.history if program.placement.is_dropped(binding)}


def _check_variables(program: TracedProgram, frame: Frame) -> Iterator[Refusal]:
    if program.units.kind(frame) is FunctionKind.PURE or program.units.lexical_frame(frame) is not frame:
        return
    for name in sorted(_dropped(program, frame)):
        for read, scope in frame.module.index.reads.get(name, ()):
            is_own = (owner := scope.owner(name)) and owner.node is frame.node
            if is_own and read not in program.trace.evaluations and not _is_moved(program, read):
                reason = f"`{name}` is used by code that is never reached"
                yield Obstacle.SHARED_CODE.at(frame.module.location(read), reason)


def _uses(module: Module, dropped: set[str], changed: list[ast.FunctionDef]) -> Iterator[ast.expr]:
    """What may mean one of these attributes or functions. A constructor goes by the name of its class."""
    index = module.index
    functions = {getattr(parent(f), "name", "") if f.name == "__init__" else f.name: f for f in changed}
    for name in sorted({*dropped, *functions}):
        yield from (use for use in index.attributes.get(name, ()) if isinstance(use.ctx, ast.Load))
    for name, function in functions.items():
        for read, scope in index.reads.get(name, ()):
            if (owner := scope.owner(name)) in (None, index.top) or owner and owner.node is parent(function):
                yield read


def _is_external(use: ast.expr) -> bool:
    root = next((node.id for node in ast.walk(use) if isinstance(node, ast.Name)), None)
    return root in ("tf", "np", "os", "tensorflow", "FLAGS")


def _check_imports(program: TracedProgram, module: Module) -> Iterator[Refusal]:
    """An import of a tensor is rewritten only at the top of a module, all of whose uses of it are seen."""
    index, trace = module.index, program.trace
    for statement in (node for node in index.imports if isinstance(node, ast.ImportFrom)):
        source = program.project.find(module, statement.module or "", statement.level)
        for top in (frame for frame in trace.frames if frame.module.path == source and frame.outer is None):
            lost = _dropped(program, top).intersection(alias.name for alias in statement.names)
            reads = (read for name in lost for read, _ in index.reads.get(name, ()))
            is_rewritten = module in program.involved and statement in program.imports_from(module, top)
            if lost and not (is_rewritten and all(read in trace.evaluations for read in reads)):
                reason = f"the tensor `{min(lost)}` is imported by name"
                yield Obstacle.SHARED_CODE.at(module.location(statement), reason)


def _is_moved(program: TracedProgram, node: ast.AST) -> bool:
    """Whether a node is in a branch, never taken, of code that moves whole."""
    return any(
        above in program.placement.moved or program.units.kinds.get(above) is FunctionKind.PURE
        for above in ancestors(node)
    )
