"""Make sparse components dense before they are padded."""

from __future__ import annotations

import ast
from itertools import count

from tf1migrate.analysis.interpreter.values import Frame, Map, Node, Seq, Value, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.analysis.shapes import Layout
from tf1migrate.analysis.shapes.arguments import has
from tf1migrate.codemods.repairs.checks import Pass, Program, Site, Verdict, checks
from tf1migrate.codemods.repairs.components import (
    PADDED,
    PASSING,
    Code,
    Path,
    children,
    components,
    described,
    display,
    has_named_tuple,
    incoming,
    joined,
    key_text,
    laid_out,
    path_text,
    source_of,
    tensor_spec,
)
from tf1migrate.codemods.repairs.written import is_named_elsewhere
from tf1migrate.codemods.statements import has_its_lines
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule
from tf1migrate.core.splices import Span, Splice, insert, replace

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
def sparse_components(site: Site) -> Verdict:
    element = incoming(site.node)
    specs = {path: tensor_spec(part) for path, part in components(element)}
    sparse = [path for path, spec in specs.items() if spec and spec.layout is Layout.SPARSE]
    if not sparse or has(site.node, "no_padding"):
        return Pass.UNKNOWN if None in specs.values() else Pass.SOUND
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


def _dense(code: Code) -> Code:
    return [f"{TF}.sparse.to_dense(", *code, ")"]


def _densified(code: str, element: Value, sparse: list[Path], quote: str) -> Code:
    """An expression for the element, which `code` names, with these components dense."""
    parts = children(element)
    if parts is None or not sparse:
        return _dense([code]) if sparse else [code]
    items = {
        key: _densified(f"{code}[{key_text(key, quote)}]", part, _below(sparse, key), quote)
        for key, part in parts.items()
        if isinstance(element, Seq) or _below(sparse, key)
    }
    return display(element, items, quote, f"**{code}" if len(items) < len(parts) else "")


def _below(paths: list[Path], key: object) -> list[Path]:
    return [path[1:] for path in paths if path[0] == key]


def _in_own_map(site: Site, element: Value, sparse: list[Path]) -> list[Splice]:
    module, method = site.module, getattr(site.node.expression, "func", None)
    if (
        not isinstance(method, ast.Attribute)
        or site.node.frame.module is not module
        or has_named_tuple(element)
    ):
        return []
    name = "features" if isinstance(element, Map) else "element"
    star = "*" if isinstance(element, Seq) else ""
    start = module.span(method).end - len(method.attr)
    before = module.text[module.line_starts[module.line_of(start) - 1] : start]
    link = f"\n{before}" if before.strip() == "." else "."
    code = [f"map(lambda {star}{name}: ", *_densified(name, element, sparse, module.quote), f"){link}"]
    return [insert(start, *laid_out(module, Span(start, start), code))]


def _free_name(stem: str, function: ast.AST) -> str:
    used = {getattr(node, "id", None) or getattr(node, "arg", None) for node in ast.walk(function)}
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in used)


def _in_parse_function(site: Site, element: Value, sparse: list[Path]) -> tuple[Module, list[Splice]] | None:
    program, mapped = site.program, _last_map(source_of(site.node))
    frame = mapped and mapped.facts.get("frame")
    if not (mapped and frame and _only_feeds_padding(program, mapped, site.node)):
        return None
    while (result := _result_of(frame)) and _is_private(program, frame):
        calls = (other for other in program.trace.frames if frame.born < other.born < mapped.time)
        inner = next((other for other in calls if other.call is result), None)
        if inner is None:
            edits = _in_result(frame.module, result, element, sparse)
            return (frame.module, edits) if edits else None
        frame = inner
    return None


def _last_map(dataset: Node) -> Node | None:
    if dataset.op == "choice":
        found = {_last_map(option) for option in nodes_in(dataset.arguments["options"])}
        return found.pop() if len(found) == 1 else None
    return (
        _last_map(source_of(dataset))
        if dataset.op in PASSING
        else dataset
        if dataset.op == "dataset.map"
        else None
    )


def _only_feeds_padding(program: Program, mapped: Node, padded: Node) -> bool:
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
        _hands_on(program, expression, sighting.frame.module)
        for expression, sightings in program.trace.sightings.items()
        for sighting in sightings
        if sighting.value in chain
    )


def _hands_on(program: Program, expression: ast.AST, module: Module) -> bool:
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
    unseen = [read for read in reads if read not in program.trace.sightings]
    is_global = function_of(above) is None and any(
        is_named_elsewhere(program.project, module, n) for n in names
    )
    return (
        all(names)
        and not is_global
        and all(f"dataset.{getattr(parent(r), 'attr', '')}" in PASSING for r in unseen)
    )


def _is_all_seen(program: Program, frame: Frame) -> bool:
    """Whether the trace reached every place that names this function."""
    name = getattr(frame.node, "name", None)
    if name is None:
        return isinstance(frame.node, ast.Lambda)
    project = program.project
    for module in project.closure([frame.module], project.importers):
        if name in module.text and module.parses:
            mentions = [
                *(read for read, _ in module.index.reads.get(name, ())),
                *module.index.attributes.get(name, ()),
            ]
            is_renamed = any(a.name == name and a.asname for s in module.index.imports for a in s.names)
            if is_renamed or any(mention not in program.trace.sightings for mention in mentions):
                return False
    return True


def _is_private(program: Program, frame: Frame) -> bool:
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
    returns = [n for n in ast.walk(frame.node) if isinstance(n, ast.Return) and function_of(n) is frame.node]
    return returns[0].value if len(returns) == 1 else None


def _in_result(module: Module, result: ast.expr, element: Value, sparse: list[Path]) -> list[Splice]:
    """Wrap the components that a result spells out. Those in a dict are replaced before the `return`."""
    edits: list[Splice] = []
    lines: list[Code] = []
    statement, name = parent(result), ""
    for path in sparse:
        node, rest = _spelled_out(result, element, path)
        if not rest:
            edits.append(replace(module.span(node), *_dense([module.span(node)])))
            continue
        can_store = isinstance(statement, ast.Return) and has_its_lines(module, statement)
        if not can_store or any(isinstance(key, int) for key in rest):
            return []
        if not isinstance(node, ast.Name):
            if node is not result:
                return []
            name = _free_name("features", function_of(result) or result)
        place = getattr(node, "id", name) + "".join(f"[{key_text(key, module.quote)}]" for key in rest)
        lines.append([f"{place} = ", *_dense([place])])
    if not lines or statement is None:
        return edits
    separator, span = f"\n{module.indent_of(statement)}", module.span(statement)
    if not name:
        return [insert(span.start, *joined(lines, separator), separator), *edits]
    first: Code = [f"{name} =", Span(span.start + len("return"), span.end)]
    return [replace(span, *joined([first, *lines, [f"return {name}"]], separator))]


def _spelled_out(node: ast.expr, element: Value, path: Path) -> tuple[ast.expr, Path]:
    """The innermost expression on the way to a component, and the rest of the way."""
    keys = list(parts := children(element) or {})
    is_dict = isinstance(node, ast.Dict) and None not in node.keys
    written = getattr(node, "values" if is_dict else "elts", ())
    if not path or len(written) != len(keys) or any(isinstance(item, ast.Starred) for item in written):
        return node, path
    return _spelled_out(written[keys.index(path[0])], parts[path[0]], path[1:])
