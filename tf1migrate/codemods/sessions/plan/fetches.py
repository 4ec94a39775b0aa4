"""Which of a run's fetches its caller uses, and what form they have."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Const,
    Container,
    Entry,
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    key_of,
    leaves,
    members,
    upstream,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes import is_dense_tensor, is_sparse
from tf1migrate.codemods.sessions.facts import is_within_control, summaries_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.program import TracedProgram

_SPARSE_WORDS = ("sparse", "Sparse", "VarLen", "split", "ctc_", "agged", "sets.")


def is_operation(value: Value) -> bool:
    return isinstance(value, Node) and value.value_kind is ValueKind.OPERATION


def spelled_out(run: Run, value: Value) -> Value:
    """The fetches, checked, with each summary as a dict from its tags to the values to log."""
    if isinstance(value, Node) and value.value_kind is ValueKind.SUMMARY:
        entries = {}
        for summary in summaries_of(value):
            if not summary.facts["tag"] or not is_within_control(value.step, summary.step):
                raise Obstacle.FETCHES.at(
                    summary, "the tag of this summary, or whether it is made at all, is not known"
                )
            tag = Const(summary.facts["tag"])
            entries[key_of(tag)] = Entry(tag, summary.inputs[0] if summary.inputs else Const(...))
        return Map(entries)
    if isinstance(value, Seq) and value.exact:
        return Seq([spelled_out(run, item) for item in value.items], value.kind, value.fields, value.maker)
    if isinstance(value, Map) and value.exact and all(entry.certain for entry in value.entries.values()):
        return Map({key: Entry(e.key, spelled_out(run, e.value)) for key, e in value.entries.items()})
    if isinstance(value, Container | Choice):
        raise Obstacle.FETCHES.at(run.step, "what this run fetches is only decided while the program runs")
    if not isinstance(value, Node) or value.value_kind not in (
        ValueKind.TENSOR,
        ValueKind.VARIABLE,
        ValueKind.OPERATION,
        ValueKind.HANDLE,
    ):
        raise Obstacle.FETCHES.at(run.step, "it is not known what this run fetches")
    return value


def is_unused(run: Run) -> bool:
    above = parent(run.call)
    return (
        isinstance(above, ast.Expr)
        or isinstance(above, ast.Assign)
        and all(_is_spare(t) for t in above.targets)
    )


def _is_spare(target: ast.expr) -> bool:
    return isinstance(target, ast.Name) and target.id == "_"


def unpacking(run: Run) -> list[ast.expr] | None:
    """The targets of `a, b = session.run([x, y])`."""
    above = parent(run.call)
    target = above.targets[0] if isinstance(above, ast.Assign) and len(above.targets) == 1 else None
    if not (isinstance(target, ast.Tuple | ast.List) and isinstance(run.fetches, Seq)):
        return None
    is_plain = not any(isinstance(element, ast.Starred) for element in target.elts)
    return target.elts if is_plain and len(target.elts) == len(run.fetches.items) else None


def picked(run: Run) -> int | None:
    """The index in `session.run([x, y])[0]`."""
    above = parent(run.call)
    index = (
        getattr(above.slice, "value", None)
        if isinstance(above, ast.Subscript) and above.value is run.call
        else None
    )
    is_listed = isinstance(run.fetches_node, ast.List | ast.Tuple) and isinstance(run.fetches, Seq)
    return index if is_listed and type(index) is int and index < len(members(run.fetches)) else None


def wanted(program: TracedProgram, run: Run) -> tuple[Value | None, list[ast.expr] | None]:
    """The fetches whose values are used, and the targets that they are unpacked into."""
    fetches, targets = spelled_out(run, run.fetches), unpacking(run)
    if is_unused(run) or is_operation(fetches):
        return None, None
    if (index := picked(run)) is not None:
        return None if is_operation(members(fetches)[index]) else members(fetches)[index], None
    if targets is None:
        return fetches, None
    reads = program.module_of(run.call).index.reads
    pairs = zip(members(fetches), targets, strict=True)
    kept = [
        (v, t)
        for v, t in pairs
        if not (
            all(map(is_operation, leaves(v)))
            and isinstance(t, ast.Name)
            and t.id not in reads
            or is_operation(v)
            and _is_spare(t)
        )
    ]
    if len(kept) < 2:
        return kept[0][0] if kept else None, [target for _, target in kept]
    return Seq([value for value, _ in kept], "tuple"), [target for _, target in kept]


def is_plain(value: Value) -> bool:
    """Whether it is surely one dense tensor or variable."""
    if not isinstance(value, Node):
        return False
    if value.op in ("cond", "map_fn", "scan") and value.facts["callbacks"]:
        return all(map(is_plain, value.facts["callbacks"]))
    whole = value.arguments["self"] if value.op == Op.ITEM else None
    if isinstance(whole, Node) and whole.op == "while_loop" and type(index := value.constant("key")) is int:
        state = members(whole.arguments["loop_vars"])
        return 1 < len(state) > index and (is_plain(state[index]) or isinstance(state[index], Const))
    return (
        value.value_kind is ValueKind.VARIABLE
        or value.value_kind is ValueKind.TENSOR
        and is_dense_tensor(value)
    )


def may_be_sparse(program: TracedProgram, value: Value) -> bool:
    for node in (
        leaf for leaf in leaves(value) if isinstance(leaf, Node) and leaf.value_kind is ValueKind.TENSOR
    ):
        if node.op == Op.GRADIENT:
            _check_dense_gradient(node)
        known = False if is_dense_tensor(node) else is_sparse(node)
        if (
            known
            or known is None
            and any(word in other.op for other in program.trace.nodes for word in _SPARSE_WORDS)
        ):
            return True
    return False


def _check_dense_gradient(node: Node) -> None:
    if any(other.op in ("nn.embedding_lookup", "gather") for other in upstream([node])):
        raise Obstacle.GRADIENTS.at(node, "a fetched gradient may be sparse")
    if any(other.op in ("cond", "case", "while_loop") for other in upstream([node])):
        raise Obstacle.GRADIENTS.at(
            node, "the gradient through a branch that is not taken was zero, and would be None"
        )


def has_same_form(fetches: Value, element: Value, is_unpacked: bool) -> bool:
    if isinstance(fetches, Seq) and isinstance(element, Seq):
        is_like = is_unpacked or (fetches.kind, fetches.fields) == (element.kind, element.fields)
        pairs = zip(fetches.items, element.items, strict=False)
        return (
            is_like
            and len(fetches.items) == len(element.items)
            and all(has_same_form(a, b, False) for a, b in pairs)
        )
    if isinstance(fetches, Seq) and isinstance(element, Node) and is_unpacked:
        parts = [
            (item.arguments.get("self"), item.constant("key"))
            for item in fetches.items
            if isinstance(item, Node)
        ]
        return parts == [(element, n) for n in range(element.facts.get("length") or 0)]
    if isinstance(fetches, Map) and isinstance(element, Map):
        pairs = zip(members(fetches), members(element), strict=False)
        return list(fetches.entries) == list(element.entries) and all(
            has_same_form(a, b, False) for a, b in pairs
        )
    return fetches is element
