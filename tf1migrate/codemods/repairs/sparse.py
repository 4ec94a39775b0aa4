"""Make sparse components dense before they are padded."""

from __future__ import annotations

import ast
from itertools import count

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Frame, Map, Node, Seq, Value, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import function_of, own_returns, parent
from tf1migrate.analysis.shapes import Encoding
from tf1migrate.analysis.shapes.arguments import has
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, TracedProgram, Verdict, checks
from tf1migrate.codemods.repairs.components import (
    PADDED,
    PASSING,
    Path,
    children,
    components,
    described,
    display,
    has_named_tuple,
    incoming,
    key_code,
    path_text,
    source_of,
    tensor_spec,
)
from tf1migrate.codemods.repairs.members import is_named_elsewhere
from tf1migrate.core.edits import Edit, Insert, InsertMethod, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

SPARSE_PADDING = Rule(
    "sparse-padding",
    "A sparse component is made dense before padded_batch.",
    "A VarLenFeature is parsed into a SparseTensor, and padded_batch takes only dense tensors. The change "
    "goes into the parse function, or into a map of its own if other code uses that function.",
    before="return parsed['ids'], parsed['label']",
    after="return tf.sparse.to_dense(parsed['ids']), parsed['label']",
    recipe="Call tf.sparse.to_dense on the component in a map before padded_batch.",
)


@checks(*PADDED)
def sparse_components(site: CheckedCall) -> Verdict:
    element = incoming(site.node)
    specs = {path: tensor_spec(part) for path, part in components(element)}
    sparse = [path for path, spec in specs.items() if spec and spec.encoding is Encoding.SPARSE]
    if not sparse or has(site.node, "no_padding"):
        return NoRepair.UNKNOWN if None in specs.values() else NoRepair.SOUND
    names = ", ".join(map(path_text, sparse))
    module, edits = _in_parse_function(site, element, sparse) or (
        site.module,
        _in_own_map(site, element, sparse),
    )
    if not edits:
        message = f"the element {described(element)} cannot be padded; use tf.sparse.to_dense on {names}"
        return site.plan(SPARSE_PADDING, Level.BLOCKED, message)
    message, level = (
        f"sparse tensors cannot be padded, so tf.sparse.to_dense is now used on {names}",
        Level.REPAIRED,
    )
    if has(site.node, "padding_values") and any(getattr(specs[path], "rank", None) != 1 for path in sparse):
        message, level = f"{message}; check that gaps inside it may be zeros, not the pad value", Level.REVIEW
    plan = site.plan(SPARSE_PADDING, level, message)
    plan.edits = {module.path: edits}
    return plan


def _dense(code: str) -> str:
    return f"{TF}.sparse.to_dense({code})"


def _densified(code: str, element: Value, sparse: list[Path]) -> str:
    """An expression for the element, which `code` names, with these components dense."""
    parts = children(element)
    if parts is None or not sparse:
        return _dense(code) if sparse else code
    items = {
        key: _densified(f"{code}[{key_code(key)}]", part, _below(sparse, key))
        for key, part in parts.items()
        if isinstance(element, Seq) or _below(sparse, key)
    }
    return display(element, items, f"**{code}" if len(items) < len(parts) else "")


def _below(paths: list[Path], key: object) -> list[Path]:
    return [path[1:] for path in paths if path[0] == key]


def _in_own_map(site: CheckedCall, element: Value, sparse: list[Path]) -> list[Edit]:
    module, method = site.module, getattr(site.node.expression, "func", None)
    if (
        not isinstance(method, ast.Attribute)
        or site.node.frame.module is not module
        or has_named_tuple(element)
    ):
        return []
    name = "features" if isinstance(element, Map) else "element"
    star = "*" if isinstance(element, Seq) else ""
    mapping = f"lambda {star}{name}: {_densified(name, element, sparse)}"
    return [InsertMethod(method, f"map({mapping})")]


def _free_name(stem: str, function: ast.AST) -> str:
    used = {getattr(node, "id", None) or getattr(node, "arg", None) for node in ast.walk(function)}
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in used)


def _in_parse_function(
    site: CheckedCall, element: Value, sparse: list[Path]
) -> tuple[Module, list[Edit]] | None:
    program, mapped = site.program, _last_map(source_of(site.node))
    frame = mapped and mapped.facts.get("frame")
    if not (mapped and frame and _only_feeds_padding(program, mapped, site.node)):
        return None
    while (result := _result_of(frame)) and _is_private(program, frame):
        calls = (other for other in program.trace.frames if frame.born < other.born < mapped.time)
        inner = next((other for other in calls if other.call is result), None)
        if inner is None:
            edits = _in_result(result, element, sparse)
            return (frame.module, edits) if edits else None
        frame = inner
    return None


def _last_map(dataset: Node) -> Node | None:
    if dataset.op == Op.CHOICE:
        found = {_last_map(option) for option in nodes_in(dataset.arguments["options"])}
        return found.pop() if len(found) == 1 else None
    return (
        _last_map(source_of(dataset))
        if dataset.op in PASSING
        else dataset
        if dataset.op == "dataset.map"
        else None
    )


def _only_feeds_padding(program: TracedProgram, mapped: Node, padded: Node) -> bool:
    """Whether nothing else can see the map's elements, in this program or in one that imports it."""
    chain = [mapped]
    for dataset in chain:
        users = program.users[dataset]
        if not users or any(user.op not in PASSING and user.op not in PADDED for user in users):
            return False
        chain += [user for user in users if user.op in PASSING and user not in chain]
    if mapped.frame is not padded.frame and not _is_all_seen(program, mapped.frame):
        return False
    return all(
        _hands_on(program, expression, evaluation.frame.module)
        for expression, evaluations in program.trace.evaluations.items()
        for evaluation in evaluations
        if evaluation.value in chain
    )


def _hands_on(program: TracedProgram, expression: ast.AST, module: Module) -> bool:
    above = parent(expression)
    if not isinstance(above, ast.Assign):
        return isinstance(above, ast.Attribute | ast.Return)
    names = [getattr(target, "id", "") for target in above.targets]
    reads = [
        read
        for name in names
        for read, _ in module.index.reads.get(name, ())
        if function_of(read) is function_of(above)
    ]
    # A read that was not reached is in a branch which another caller may take.
    unseen = [read for read in reads if read not in program.trace.evaluations]
    is_global = function_of(above) is None and any(
        is_named_elsewhere(program.project, module, n) for n in names
    )
    return (
        all(names)
        and not is_global
        and all(f"dataset.{getattr(parent(r), 'attr', '')}" in PASSING for r in unseen)
    )


def _is_all_seen(program: TracedProgram, frame: Frame) -> bool:
    """Whether the trace reached every place that names this function."""
    if not isinstance(frame.node, ast.FunctionDef):
        return isinstance(frame.node, ast.Lambda)
    uses = references(program.project, frame.module, frame.node)
    return all(use in program.trace.evaluations for _, use in uses)


def _is_private(program: TracedProgram, frame: Frame) -> bool:
    """Whether every call of a function has its result padded."""
    maps = {node.facts.get("frame"): node for node in program.trace.nodes if node.op == "dataset.map"}
    for other in program.trace.frames:
        if other.node is frame.node and other is not frame:
            mapped = maps.get(other)
            padded = mapped and next((node for node in program.downstream(mapped) if node.op in PADDED), None)
            if not (mapped and padded and _only_feeds_padding(program, mapped, padded)):
                return False
            if described(mapped.facts["element"]) != described(
                getattr(maps.get(frame), "facts", {}).get("element", mapped)
            ):
                return False
    return _is_all_seen(program, frame)


def _result_of(frame: Frame) -> ast.expr | None:
    if isinstance(frame.node, ast.Lambda):
        return frame.node.body
    returns = own_returns(frame.node)
    return returns[0].value if len(returns) == 1 else None


def _in_result(result: ast.expr, element: Value, sparse: list[Path]) -> list[Edit]:
    """Wrap the components that a result spells out. Those in a dict are replaced before the `return`."""
    edits: list[Edit] = []
    lines: list[str] = []
    statement, name = parent(result), ""
    for path in sparse:
        node, rest = _spelled_out(result, element, path)
        if not rest:
            edits.append(Replace(node, _dense(hole(node))))
            continue
        if not isinstance(statement, ast.Return) or any(isinstance(key, int) for key in rest):
            return []
        if not isinstance(node, ast.Name):
            if node is not result:
                return []
            name = _free_name("features", function_of(result) or result)
        place = getattr(node, "id", name) + "".join(f"[{key_code(key)}]" for key in rest)
        lines.append(f"{place} = {_dense(place)}")
    if not lines or statement is None:
        return edits
    if not name:
        return [Insert(statement, "\n".join(lines)), *edits]
    return [Replace(statement, "\n".join([f"{name} = {hole(result)}", *lines, f"return {name}"])), *edits]


def _spelled_out(node: ast.expr, element: Value, path: Path) -> tuple[ast.expr, Path]:
    """The innermost expression on the way to a component, and the rest of the way."""
    keys = list(parts := children(element) or {})
    is_dict = isinstance(node, ast.Dict) and None not in node.keys
    written = getattr(node, "values" if is_dict else "elts", ())
    if not path or len(written) != len(keys) or any(isinstance(item, ast.Starred) for item in written):
        return node, path
    return _spelled_out(written[keys.index(path[0])], parts[path[0]], path[1:])
