"""Respellings for the runs whose fetch is only chosen while the program runs."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.interpreter.containers import is_closed
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run, Trace
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Map,
    Node,
    Value,
    ValueKind,
    literal,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.sessions.syntax import CONDITIONAL
from tf1migrate.codemods.sessions.templates import Copies, clause, string
from tf1migrate.core.edits import (
    Edit,
    Replace,
    address,
    hole,
)

_MOST_KEYS = 4  # each becomes a branch
Edits = list[tuple[Module, Edit]]


def forked_runs(trace: Trace) -> Edits:
    """`session.run(a if test else b)` is two runs, of which the test picks one."""
    edits: dict[ast.stmt, tuple[Module, Edit]] = {}
    for run in trace.runs:
        choice = next((part for part in _parts(trace, run) if isinstance(part, ast.IfExp)), None)
        module = run.step.frame.module
        if choice and (edit := _forked_statement(choice) or _forked_call(run.call, choice)):
            edits.setdefault(statement_of(choice), (module, edit))
    return list(edits.values())


def _parts(trace: Trace, run: Run) -> list[ast.expr]:
    """The code for each thing that a run fetches, and for each handle that it feeds."""
    fetches = getattr(run.fetches_node, "elts", [run.fetches_node])
    fed = run.feeds_node.values if isinstance(run.feeds_node, ast.Dict) else []
    handles = [
        part for part in fed if any(n.value_kind is ValueKind.HANDLE for n in nodes_in(*trace.values(part)))
    ]
    return [*fetches, *handles]


def _forked_statement(choice: ast.IfExp) -> Edit | None:
    statement, around = statement_of(choice), list(ancestors(choice))
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    if (
        not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return)
        or any(isinstance(above, CONDITIONAL) for above in around[: around.index(statement)])
        or any(address(earlier).end <= address(choice).start for earlier in calls)
    ):
        return None
    copies, lines = Copies(), list[str]()
    rest: ast.expr = choice
    while isinstance(arm := rest, ast.IfExp):
        taken = copies.of(statement, {choice: copies.of(arm.body)})
        lines += clause(f"{'el' * bool(lines)}if {copies.of(arm.test)}", [taken])
        rest = arm.orelse
    return copies.edit(
        Replace, statement, lines + clause("else", [copies.of(statement, {choice: copies.of(rest)})])
    )


def _forked_call(call: ast.Call, choice: ast.IfExp) -> Edit | None:
    if call.args[:1] != [choice]:
        return None
    copies = Copies()
    one, other = (copies.of(call, {choice: copies.of(arm)}) for arm in (choice.body, choice.orelse))
    return copies.edit(Replace, call, f"{one} if {copies.of(choice.test)} else {other}")


def looked_up_choices(trace: Trace) -> Edits:
    """`handles[split]` is a test of `split` against each key."""
    for run in trace.runs:
        for part in _parts(trace, run):
            if not (isinstance(part, ast.Subscript) and isinstance(part.slice, ast.Name)):
                continue
            tables = trace.values(part.value)
            keys = {_text_keys(table) for table in tables}
            is_late = any(
                isinstance(v, Choice) or _is_chosen_after(v, run.session) for v in trace.values(part)
            )
            if is_late and isinstance(part.value, ast.Name | ast.Attribute) and len(keys) == 1 and all(keys):
                module, table = run.step.frame.module, ast.unparse(part.value)
                *tested, last = map(string, keys.pop())
                tests = "".join(f"{table}[{key}] if {part.slice.id} == {key} else " for key in tested)
                return [(module, Replace(part, f"{tests}{table}[{last}]"))]
    return []


def _text_keys(table: Value) -> tuple[str, ...]:
    keys = (
        [literal(entry.key) for entry in table.entries.values()]
        if isinstance(table, Map) and is_closed(table)
        else []
    )
    return tuple(keys) if len(keys) <= _MOST_KEYS and all(isinstance(key, str) for key in keys) else ()


def labelled_choices(trace: Trace) -> Edits:
    """A variable that holds now one fetch and now another holds their names, and each run asks which."""
    places = {part: run for run in trace.runs for part in _parts(trace, run) if isinstance(part, ast.Name)}
    for name, run in places.items():
        module, values = run.step.frame.module, trace.values(name)
        scope = module.index.scope_of(name)
        is_late = any(isinstance(v, Choice) or _is_chosen_after(v, run.session) for v in values)
        if not is_late or scope.owner(name.id) is not scope:
            continue
        reads = [(read, s) for read, s in module.index.reads[name.id] if s.owner(name.id) is scope]
        options = [option for store in scope.bindings[name.id] for option in _options(store)]
        if all(read in places and s is scope for read, s in reads) and all(
            _is_steady(trace, o) for o in options
        ):
            labels = {option: string(ast.unparse(option)) for option in options}
            *tested, last = {label: ast.unparse(option) for option, label in labels.items()}.items()
            pick = "".join(f"{code} if {name.id} == {label} else " for label, code in tested) + last[1]
            edits = [Replace(option, label) for option, label in labels.items()]
            return [(module, e) for e in (*edits, *(Replace(read, pick) for read, _ in reads))]
    return []


def _is_chosen_after(value: Value, session: Node) -> bool:
    return isinstance(value, Node) and value.op == Op.CHOICE and value.time > session.time


def _options(store: ast.AST) -> list[ast.AST]:
    """What one binding may give a variable."""
    statement = parent(store)
    if not (isinstance(statement, ast.Assign) and statement.targets == [store]):
        return [store]
    found: list[ast.AST] = []
    value = statement.value
    while isinstance(value, ast.IfExp):
        found, value = [*found, value.body], value.orelse
    return [*found, value]


def _is_steady(trace: Trace, option: ast.AST) -> bool:
    """Whether it is a name, or a chain of attributes, that will still mean the same at the run."""
    if not (isinstance(option, ast.Name | ast.Attribute) and trace.evaluations.get(option)):
        return False
    for value, _, _, time, binding in trace.evaluations[option]:
        history = binding.owner.history if binding else []
        if not binding or any(
            b.name == binding.name and b.time > time and b.value is not value for b in history
        ):
            return False
    return isinstance(option, ast.Name) or _is_steady(trace, option.value)


def passed_datasets(trace: Trace) -> Edits:
    """Where one run gets any of an iterator's initializers, the program can pass the datasets instead."""
    resets = {
        run: [node for node in upstream(nodes_in(run.fetches)) if node.op == Op.RESET] for run in trace.runs
    }
    sources: dict[ast.Call, set[ast.AST]] = defaultdict(set)
    for run, found in resets.items():
        sources[run.call].update(node.expression for node in found if "dataset" in node.sources)
    chosen = next((found[0] for run, found in resets.items() if len(sources[run.call]) > 1), None)
    if chosen is None:
        return []
    iterator, module, name = chosen.facts["iterator"], chosen.step.frame.module, chosen.receiver_source
    made = [node for node in trace.nodes if node.op == Op.RESET and node.facts["iterator"] is iterator]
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
    if not is_simple or any("dataset" not in n.sources or n.step.frame.module is not module for n in made):
        return []
    written, fetched = (
        {node.expression: node for node in made},
        dict.fromkeys(run.fetches_node for run in runs),
    )
    edits = [
        Replace(site, hole(node.sources["dataset"])) for site, node in written.items() if site not in fetched
    ]
    edits += [
        Replace(f, f"{ast.unparse(name)}.make_initializer({hole(f)})") for f in fetched if f not in written
    ]
    return [(module, edit) for edit in edits]
