"""State that no copy of a part's arguments holds: that of modules, classes, functions and iterators."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from tf1migrate.analysis.origins import called_word, given, last_word, text_of
from tf1migrate.analysis.points_to.values import BOXES, Callable_, Sort, Value, union
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.functions import Functions
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.codemods.store.drivers.roles import Does, root_of

_SINGLETONS = {Sort.MODULE, Sort.CLASS, Sort.FUNCTION, Sort.LIBRARY}
_LAZY = ("zip", "izip", "map", "filter", "enumerate", "iter", "reversed", "chain", "islice", "cycle")
_STREAMS = (
    "builtins.open",
    "itertools.",
    "csv.",
    "io.",
    "codecs.open",
    "gzip.open",
    "tensorflow.io.gfile.GFile",
)
_READERS = ("open", "GFile", "load", "loadtxt", "genfromtxt", "fromfile", "exists", "isfile")
_WRITERS = ("open", "GFile", "save", "savez", "savetxt", "tofile", "remove")
_CHANGED = "this changes what model code reads each time it runs"


def check_lasting_state(draft: Draft, parts: Parts, functions: Functions) -> None:
    model = [node for node in draft.roles.nodes if node in parts.inside and not draft.is_gone(node)]
    reads = [node for node in model if isinstance(getattr(node, "ctx", None), ast.Load)]
    words = set(map(last_word, reads))
    lasting = _made_once(draft) & {value for read in reads for value in draft.facts.values[read]}
    keys = {_environment_key(node) for node in model} - {None}
    for owner, change in functions.changes:
        is_field = isinstance(change, ast.Attribute) and change.value is owner and change.attr in words
        is_set = is_field and isinstance(getattr(change, "ctx", None), ast.Store)
        is_singleton = draft.facts.sorts(owner) & _SINGLETONS or called_word(root_of(owner)) == "type"
        key = _environment_key(change) if change not in parts.inside else None
        if (
            is_set and is_singleton and _is_read_on(draft, reads, owner, last_word(change))
            or not lasting.isdisjoint(draft.facts.values[owner])
            or key is not None and keys and ("" in {key, *keys} or key in keys)
        ):  # fmt: skip
            draft.refuse(Obstacle.BUILD_TIME_VALUE, change, _CHANGED)
    paths = {_path(draft, node) for node in model if called_word(node) in _READERS} - {None}
    for call in (call for call in draft.roles.calls if called_word(call) in _WRITERS and paths):
        if _path(draft, call) in paths and functions.is_late(call) and Does.ONCE in draft.roles.own(call):
            draft.refuse(Obstacle.BUILD_TIME_VALUE, call, _CHANGED)
    changed = (draft.facts.values[owner] for owner, change in functions.changes if change not in parts.inside)
    by_the_driver = union(changed)
    for call in draft.roles.calls_of("get_collection_ref"):
        if call not in parts.inside or not by_the_driver.isdisjoint(draft.facts.values[call]):
            draft.refuse(Obstacle.BUILD_TIME_VALUE, call, "each trace has collections of its own")
    for read in (read for read in reads if _is_used_up(draft, parts, read)):
        reason = "model code runs more than once, and this can be read only once"
        draft.refuse(Obstacle.BUILD_TIME_VALUE, read, reason)
    for function in {function for node in model for function in draft.roles.called(node)}:
        if _is_cached(draft, function) and Does.BUILD in draft.roles.of_function[function]:
            draft.refuse(Obstacle.BUILD_TIME_VALUE, function, "a cache would keep the tensors of one trace")


def _made_once(draft: Draft) -> set[Value]:
    """The containers in the bodies of classes, and among default values."""
    made: list[ast.AST | None] = []
    for node in draft.roles.nodes:
        if isinstance(node, ast.Assign) and isinstance(parent(node), ast.ClassDef):
            made.append(node.value)
        elif isinstance(node, Callable_):
            made += [*node.args.defaults, *node.args.kw_defaults]
    values = (value for node in filter(None, made) for value in draft.facts.values[node])
    return {value for value in values if value.sort in BOXES and not isinstance(value.at, ast.Tuple)}


def _is_read_on(draft: Draft, reads: list[ast.AST], owner: ast.expr, word: str) -> bool:
    """A library's setting, such as a flag, counts only where it is read from that library."""
    if draft.facts.sorts(owner) != {Sort.LIBRARY}:
        return True
    holders = (read.value for read in reads if isinstance(read, ast.Attribute) and read.attr == word)
    return any(Sort.LIBRARY in draft.facts.sorts(holder) for holder in holders)


def _environment_key(node: ast.AST) -> str | None:
    """The environment variable that a node uses; "" if that may be any."""
    if isinstance(node, ast.Subscript) and last_word(node.value) == "environ":
        return text_of(node.slice) or ""
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("getenv", "environ.get")):
        return text_of(given(node, 0, "key")) or ""
    return None


def _path(draft: Draft, call: ast.AST) -> Hashable:
    """How a call spells its file, with the scope of a plain name."""
    first = call.args[0] if isinstance(call, ast.Call) and call.args else None
    if isinstance(first, ast.Name):
        owner = draft.facts.module_of(first).index.scope_of(first).owner(first.id)
        return owner and owner.node, first.id
    return first and (last_word(first) or ast.unparse(first))


def _is_used_up(draft: Draft, parts: Parts, read: ast.AST) -> bool:
    """Whether this is an iterator or an open file that outlasts the part that reads it."""
    facts, part = draft.facts, parts.of_node.get(read)
    earlier = [b for b in facts.reaching.get(read, ()) if b not in (part.nodes if part else parts.inside)]
    for value in (value for value in facts.values[read] if value.sort is Sort.LIST):
        is_lazy = isinstance(value.at, ast.GeneratorExp | ast.Yield | ast.YieldFrom) or (
            called_word(value.at) in _LAZY and value.of is None
        )
        if is_lazy and (value.at not in parts.inside or part and earlier):
            return True
    sources = (getattr(parent(b), "value", None) or getattr(parent(b), "context_expr", None) for b in earlier)
    calls = (source.func for source in sources if isinstance(source, ast.Call))
    return any(name.startswith(_STREAMS) for call in calls for name in facts.libraries(call))


def _is_cached(draft: Draft, function: Callable_) -> bool:
    decorators = (getattr(node, "func", node) for node in getattr(function, "decorator_list", ()))
    names = (name for node in decorators for name in draft.facts.libraries(node))
    return any(name.endswith((".cache", ".lru_cache")) for name in names)
