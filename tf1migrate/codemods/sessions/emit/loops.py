"""`while True` until OutOfRangeError becomes `for`."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.sessions.emit.blocks import BlockWriter, Rewrite
from tf1migrate.codemods.sessions.runs.iterators import Drain
from tf1migrate.codemods.sessions.templates import clause
from tf1migrate.core.edits import block


def as_for_loop(blocks: BlockWriter, drain: Drain) -> Rewrite:
    writer = blocks.writer
    source = _source(blocks, drain)
    start, writer.before = writer.before, []
    variables, body = _variables_and_body(blocks, drain)
    after = [statement for statement in drain.ending if not isinstance(statement, ast.Pass)]
    inside, ending, closing = map(blocks.block, (body, after, drain.guard.finalbody))
    lines = [*start, *clause(f"for {variables} in {source}", [block(body)])]
    if ending.has_work:
        lines += clause("else", [block(after)]) if _has_break(drain) else [block(after)]
    if closing.has_work:
        lines = [*clause("try", lines), *clause("finally", [block(drain.guard.finalbody)])]
    return blocks.replaced(
        drain.statement, lines, inside, *(part for part in (ending, closing) if part.has_work)
    )


def _source(blocks: BlockWriter, drain: Drain) -> str:
    writer, iterators, run = blocks.writer, blocks.iterators, drain.step.run
    iterator, place = next(iter(drain.step.request.iterators.values())), (run.step.frame, run.time, run.call)
    if iterator.expression not in iterators.elided:
        return writer.reach(iterator, *place)
    if drain.reset:
        dataset = writer.runs.dataset(drain.reset, drain.reset.resets[0])
    else:
        dataset = writer.reach(iterator.facts["dataset"], *place)
    return iterators.started(iterator, dataset, run.call) if iterators.is_numpy(drain.step) else dataset


def _variables_and_body(blocks: BlockWriter, drain: Drain) -> tuple[str, list[ast.stmt]]:
    """A first statement that only takes the element is left to the loop itself."""
    first, *rest = drain.body
    variables = blocks.iterators.loop_variables[drain.step.run.call]
    if getattr(first, "value", None) is not drain.step.run.call or not _stands_alone(blocks, first):
        return variables, drain.body
    lines = blocks.writer.statement(first)
    taking = blocks.copies.assignment(lines)
    if taking and taking.value == variables and blocks.iterators.is_numpy(drain.step):
        return taking.target, rest
    return variables, rest if blocks.copies.plain("\n".join(lines)) == variables else drain.body


def _stands_alone(blocks: BlockWriter, statement: ast.stmt) -> bool:
    has_definitions = (statement, True) in blocks.placed or (statement, False) in blocks.placed
    return not (has_definitions or blocks.hoists.get(statement) or blocks.kept_on_self(statement))


def _has_break(drain: Drain) -> bool:
    jumps = (node for statement in drain.body for node in ast.walk(statement) if isinstance(node, ast.Break))
    loops = (next(a for a in ancestors(jump) if isinstance(a, ast.For | ast.While)) for jump in jumps)
    return drain.loop in loops
