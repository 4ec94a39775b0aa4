"""What must hold of a traced program for its lift to be exact."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.graph.values import (
    Frame,
    Instance,
    Node,
    Role,
    Seq,
    Unknown,
    Value,
    leaves,
    literal,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.api.catalogue import Kind
from tf1migrate.codemods.lift import signatures
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.rules import UNINITIALIZED
from tf1migrate.codemods.lift.shared import Shared
from tf1migrate.codemods.lift.staging import has_effect, is_lazy
from tf1migrate.codemods.lift.units import Form
from tf1migrate.core.findings import Level

_UNDERSTOOD_ROLES = (Role.TENSOR, Role.QUEUE)
_MODELLED = ("placeholder",)


def check_trace(trace: Trace) -> None:
    """Refuse what the interpreter could not follow, and operations with no eager form."""
    if not trace.complete:
        raise Blocked(trace.frames[0].steps[-1], "the program is too large to follow")
    problems = [
        (e.step.time, e.step, e.reason)
        for e in trace.escapes
        if not (e.nodes and all(n.role is Role.SHAPE for n in e.nodes))
    ]
    for node in trace.nodes:
        is_foreign = node.kind in (Kind.GRAPH, Kind.GONE, Kind.STATE) and node.role in _UNDERSTOOD_ROLES
        if is_foreign and node.op not in _MODELLED and not (node.traced and node.kind is Kind.STATE):
            name = (
                f".{node.constant('key')}"
                if node.op == "attribute"
                else node.op
                if node.op[0] == "."
                else f"tf.{node.op}"
            )
            problems.append((node.time, node.step, f"`{name}` has no eager form that keeps its meaning"))
        if node.op == "variable_scope" and (
            extra := {"initializer", "regularizer", "custom_getter", "partitioner", "dtype", "constraint"}
            & {k for k, v in node.arguments.items() if literal(v) is not None}
        ):
            problems.append((node.time, node.step, f"this scope sets the `{min(extra)}` of its variables"))
        if node.op == "session" and (node.constant("target", "") != "" or node.constant("master", "") != ""):
            problems.append((node.time, node.step, "this Session runs on a cluster"))
        is_managed = node.op == "session" and node.facts["symbol"] not in ("Session", "InteractiveSession")
        if (
            is_managed
            and not node.facts.get("entered")
            or node.op in ("default_graph", "variable_scope")
            and not node.facts.get("entered")
            and not isinstance(node.step.statement, ast.Expr)
        ):
            problems.append((node.time, node.step, "this is not used in a `with` statement"))
    if problems:
        _, step, reason = min(problems, key=lambda problem: problem[0])
        raise Blocked(step, reason)


def check_graph(shared: Shared) -> None:
    staging = shared.staging
    for escape in shared.trace.escapes:
        if any(node in staging.per_run for node in escape.nodes):
            raise Blocked(escape.step, "the shape of a per-run tensor is used while the graph is built")
    for node in staging.initial:
        if node.op in ("placeholder", "get_next") or has_effect(node) or is_lazy(node):
            raise Blocked(node, "a variable's first value depends on a run")
    _find_selections(shared)
    _check_sessions(shared)
    for run, needed in staging.needed.items():
        _check_choices(run.fetches, needed)
        _check_layers(shared, needed)
    for node in shared.trace.nodes:
        results = [leaf for result in node.facts.get("callbacks", ()) for leaf in leaves(result)]
        if node.op in ("cond", "case") and any(not isinstance(leaf, Node) for leaf in results):
            raise Blocked(node, "a branch returns a Python value, which eager `tf.cond` does not convert")
        if node.op == "variable" and node.traced:
            raise Blocked(node, "a variable is made inside a dataset's function")
        if node.op == "reset" and node.facts["iterator"].facts["style"] == "one_shot":
            raise Blocked(node, "a one-shot iterator has no initializer")
    _note_uninitialized(shared)


def _find_selections(shared: Shared) -> None:
    """A variable's name may only serve to pick variables, since TF2 names them differently."""
    for read, step in shared.trace.name_reads:
        around = (above for above in ancestors(read) if isinstance(above, ast.ListComp))
        picker = next(around, None)
        values = shared.trace.values(picker) if picker else []
        is_dropped = any(
            n.op in ("variable_scope", "collection")
            for above in ancestors(read)
            for n in shared.staging.made_at.get(above, ())
        )
        if values and all(
            isinstance(v, Seq) and v.exact and all(getattr(i, "role", None) is Role.VARIABLE for i in v.items)
            for v in values
        ):
            shared.selections.add(picker)  # type: ignore[arg-type]
        elif not is_dropped:
            raise Blocked(step, "this uses the name of a variable or scope, which differs in TF2")


def _check_sessions(shared: Shared) -> None:
    """Each Session had variables and iterator positions of its own, but TF2 has only one set."""
    users: dict[Node, list[Node]] = defaultdict(list)
    events = [(run.time, run.session, list(needed)) for run, needed in shared.staging.needed.items()]
    events += [
        (n.time, nodes_in(n.arguments["sess"])[0], [n])
        for n in shared.trace.nodes
        if n.op in ("save", "restore") and nodes_in(n.arguments["sess"])
    ]
    for _, session, nodes in sorted(events, key=lambda event: event[0]):
        for node in nodes:
            resource = node.facts["iterator"] if node.op == "get_next" else node
            if (
                resource.role is Role.VARIABLE
                and resource in shared.staging.changing
                or node.op == "get_next"
            ):
                sessions = users[resource]
                is_managed = session.facts["symbol"] not in ("Session", "InteractiveSession")
                if (
                    sessions
                    and sessions[-1] is not session
                    and (session in sessions or is_managed or resource.facts.get("style") == "one_shot")
                ):
                    raise Blocked(
                        session, "two Sessions each keep their own state of one variable or iterator"
                    )
                sessions.append(session)


def _check_choices(fetches: Value, needed: dict[Node, None]) -> None:
    """A slice holds all the options of a choice, so an effect must belong to the branch that picks it."""
    choices = [node for node in needed if node.op == "choice"]
    certain = upstream(nodes_in(fetches), choices)
    for choice in choices:
        options = [upstream(nodes_in(option)) for option in choice.arguments["options"].items]  # type: ignore[attr-defined]
        for node in {node for option in options for node in option if has_effect(node) and node in needed}:
            if (
                node not in certain
                and node.time < choice.step.time
                and not all(node in option for option in options)
            ):
                raise Blocked(
                    choice, "only one side of this choice has an effect, and it is built outside the choice"
                )
    for node in needed:
        for value in node.arguments.values():
            is_open = isinstance(value, Seq) and not value.exact and value.changes
            if is_open and any(
                has_effect(member) and member.step.control == value.control for member in nodes_in(value)
            ):  # type: ignore[attr-defined]
                raise Blocked(node, "it is not known which of these effects take place")


def _check_layers(shared: Shared, needed: dict[Node, None]) -> None:
    called = {node.facts["layer"] for node in needed if node.op == "layer"}
    for node in needed:
        uses = [source for source in node.inputs if "part" in source.facts]
        if node.op not in ("layer", "gradients", "apply_gradients") and any(
            v.facts["owner"] not in called for v in uses
        ):
            raise Blocked(node, "this uses a layer's variable in a run that does not call the layer")
        for variable in (source for source in node.inputs if "deferred" in source.facts):
            first_user = shared.staging.users[variable][0]
            if node.op not in ("gradients", "apply_gradients") and first_user not in needed:
                raise Blocked(
                    node, "this uses a variable in a run that does not reach the code that makes it"
                )
        updates = [user for user in shared.staging.users.get(node, ()) if user.op == "moving_update"]
        if updates and (updates[0] in needed) != _is_training(shared, node, needed):
            raise Blocked(
                node, "Keras updates the moving averages whenever it trains, and this program does not"
            )


def _is_training(shared: Shared, layer: Node, needed: dict[Node, None]) -> bool | None:
    given = layer.arguments["training"]
    run = next(run for run, nodes in shared.staging.needed.items() if nodes is needed)
    entry = getattr(run.feeds, "entries", {}).get(given)
    if isinstance(given, Node):
        given = entry.value if entry else given.arguments.get("input", Unknown())
    known = literal(given)
    if known is ... and not isinstance(layer.arguments["training"], Node):
        return (
            any(user.op == "moving_update" and user in needed for user in shared.staging.users[layer]) or None
        )
    return None if known is ... else bool(known)


def _note_uninitialized(shared: Shared) -> None:
    started = {
        v for node in shared.staging.evaluated if node.op == "initialize" for v in node.facts["variables"]
    }
    started |= {
        v for node in shared.trace.nodes if node.op in ("restore", "assign") for v in node.facts["writes"]
    }
    for run, needed in shared.staging.needed.items():
        if run.session.facts["symbol"] in ("Session", "InteractiveSession"):
            for node in needed:
                if node.role is Role.VARIABLE and node not in started:
                    message = "no run initialized this variable, so reading it failed on TF1; it now has its first value"
                    shared.findings[UNINITIALIZED.finding(Level.REPAIRED, node.location, message)] = None


def check_builtins(module: Module, text: str) -> None:
    for name in ("zip", "list", "tuple", "float", "int", "len", "range", "isinstance", "super"):
        bindings = [node for scope in module.index.scopes.values() for node in scope.bindings.get(name, ())]
        if (
            bindings
            and not isinstance(bindings[0], ast.alias)
            and text.count(f"{name}(") > module.text.count(f"{name}(")
        ):
            raise Blocked(
                module.location(bindings[0]), f"the new code needs the built-in `{name}`, which this hides"
            )


def check_unseen_code(shared: Shared, project: Project) -> None:
    """Code that the interpreter never reached must not use what the lift takes away or changes."""
    trace, roles = shared.trace, shared.roles
    names: set[str] = set()  # that other modules and objects could be asked for
    for space in (*trace.frames, *trace.instances):
        dropped = {
            b.name
            for b in space.history
            if roles.is_dropped(b)
            and not (isinstance(space, Frame) and shared.units.form(space) is Form.PURE)
        }
        if isinstance(space, Instance) or space.outer is None:
            names |= dropped
        if isinstance(space, Frame) and shared.units.lexical_frame(space) is space:
            for name in dropped:
                for read, scope in space.module.index.reads.get(name, ()):
                    owner = scope.owner(name)
                    if (
                        owner
                        and owner.node is space.node
                        and read not in trace.sightings
                        and not _is_moved(shared, read)
                    ):
                        raise Blocked(
                            space.module.location(read), f"`{name}` is used by code that is never reached"
                        )
    changed = {
        f.name: f
        for f in shared.units.contexts
        if signatures.is_changed(shared, f) and isinstance(f, ast.FunctionDef)
    }
    for name, function in list(changed.items()):
        if any(frame.call is None for frame in shared.units.contexts[function]):
            raise Blocked(
                shared.at(function),
                "this function has to change, but is called from code that cannot be seen",
            )
        if name == "__init__":
            changed[parent(function).name] = changed.pop(name)  # type: ignore[union-attr]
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
            if use not in trace.sightings and not is_external and not _is_moved(shared, use):
                raise Blocked(
                    module.location(use),
                    f"`{ast.unparse(use)}` is used by code that this program never reaches",
                )
        for statement in index.imports:
            if isinstance(statement, ast.ImportFrom) and project.find(
                module, statement.module or "", statement.level
            ):
                if lost := names.intersection(alias.name for alias in statement.names) - changed.keys():
                    source = project.find(module, statement.module or "", statement.level)
                    if any(
                        f.module.path == source
                        and f.outer is None
                        and any(b.name in lost and roles.is_dropped(b) for b in f.history)
                        for f in trace.frames
                    ):
                        raise Blocked(
                            module.location(statement), f"the graph value `{min(lost)}` is imported by name"
                        )


def _is_moved(shared: Shared, node: ast.AST) -> bool:
    """Whether a node is in a branch, never taken, of code that moves whole."""
    return any(
        above in shared.roles.moved or shared.units.forms.get(above) is Form.PURE for above in ancestors(node)
    )
