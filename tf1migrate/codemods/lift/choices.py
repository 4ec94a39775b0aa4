"""Respell, still as TF1, the statements that stand for several runs or several steps. No line moves."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.graph.values import Node, nodes_in, upstream
from tf1migrate.analysis.module import Module
from tf1migrate.api.catalogue import Kind
from tf1migrate.core.edits import Edit, Span, render, replace


def respelled(trace: Trace) -> dict[Module, Module]:
    edits: dict[Module, dict[Span, Edit]] = defaultdict(dict)
    for module, edit in (
        list(_split_runs(trace)) or list(_split_assignments(trace)) or _passed_datasets(trace)
    ):
        edits[module][edit.span] = edit
    return {
        module: Module(module.path, render(module.text, found.values())) for module, found in edits.items()
    }


def _split_runs(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    """`session.run(a if test else b)` is two runs, of which the test picks one."""
    for run in trace.runs:
        module, call, choice = run.step.frame.module, run.call, run.fetches_node
        if isinstance(choice, ast.IfExp) and call.args[:1] == [choice] and call.lineno == call.end_lineno:
            whole, inner = module.span(call), module.span(choice)
            head, tail = Span(whole.start, inner.start), Span(inner.end, whole.end)
            body, test, other = map(module.span, (choice.body, choice.test, choice.orelse))
            yield (
                module,
                replace(whole, "(", head, body, tail, " if ", test, " else ", head, other, tail, ")"),
            )


def _split_assignments(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    """In `a, b = x, y`, a run may need only one of the placeholders or effects."""
    inputs = (node for node in trace.nodes if node.op == "placeholder" or node.kind is Kind.EFFECT)
    for statement, module in {node.step.statement: node.step.frame.module for node in inputs}.items():
        target = (
            statement.targets[0]
            if isinstance(statement, ast.Assign) and len(statement.targets) == 1
            else None
        )
        value = getattr(statement, "value", None)
        if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)):
            continue
        names = [ast.unparse(part) for part in target.elts if isinstance(part, ast.Name | ast.Attribute)]
        reads = {ast.unparse(part) for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute)}
        is_plain = len(names) == len(target.elts) == len(value.elts) and not any(
            isinstance(part, ast.Starred) for part in value.elts
        )
        if is_plain and reads.isdisjoint(names) and statement.lineno == statement.end_lineno:
            parts = (f"{name} = {module.source(part)}" for name, part in zip(names, value.elts, strict=True))
            yield module, replace(module.span(statement), "; ".join(parts))


def _passed_datasets(trace: Trace) -> list[tuple[Module, Edit]]:
    """Where one run gets any of an iterator's initializers, the program can pass the datasets instead."""
    resets = {
        run: [node for node in upstream(nodes_in(run.fetches)) if node.op == "reset"] for run in trace.runs
    }
    sources: dict[ast.Call, set[ast.AST]] = defaultdict(set)
    for run, found in resets.items():
        sources[run.call].update(node.expression for node in found if "dataset" in node.sources)
    chosen = next((found[0] for run, found in resets.items() if len(sources[run.call]) > 1), None)
    if chosen is None:
        return []
    iterator, module, name = chosen.facts["iterator"], chosen.step.frame.module, chosen.receiver_source
    made = [node for node in trace.nodes if node.op == "reset" and node.facts["iterator"] is iterator]
    runs = [run for run, found in resets.items() if set(found) & set(made)]
    owner = module.index.scope_of(name).owner(ast.unparse(name))
    is_simple = all(
        owner and len(owner.bindings[ast.unparse(name)]) == 1
        and run.step.frame.module is module
        and module.index.scope_of(run.call).owner(ast.unparse(name)) is owner
        and isinstance(run.fetches, Node)
        and run.call.args == [run.fetches_node] and not run.call.keywords
        for run in runs
    )  # fmt: skip
    if not is_simple or any(
        "dataset" not in n.sources or n.step.frame.module is not module or "\n" in module.source(n.expression)
        for n in made
    ):
        return []
    edits = [replace(module.span(node.expression), module.span(node.sources["dataset"])) for node in made]
    spans = dict.fromkeys(module.span(run.fetches_node) for run in runs)
    edits = [edit for edit in edits if edit.span not in spans] + [
        replace(span, f"{ast.unparse(name)}.make_initializer(", span, ")")
        for span in spans
        if all(edit.span != span for edit in edits)
    ]
    return [(module, edit) for edit in edits]
