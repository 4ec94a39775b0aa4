"""Keep a Session that feeds a computed tensor from evaluating what the feed stands in for.

Grappler folds a tensor's shape into a constant that waits for the op behind that tensor. A feed replaces the
tensor, but not that wait. So the op runs, and asks for a placeholder that nobody feeds or takes an element
from an iterator. TF2 folds more than TF1 did, above all in the gradient of a convolution.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import chain

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origin, Origins, call_of, called_word, given, is_spread
from tf1migrate.analysis.project import Project, loaded_with
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_programs import program_modules, program_origins
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Append, Edit, Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import support
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

COMPUTED_FEED = Rule(
    "computed-feed",
    "A Session that feeds a tensor computed from a placeholder runs without constant folding.",
    "With it, TF2 may still ask for the placeholder that the feed was meant to bypass.",
    before="images = distort(tf.placeholder(tf.float32))\ntf.Session().run(train_op, {images: batch})",
    after="tf.compat.v1.Session(config=feeding.config()).run(train_op, {images: batch})",
    recipe="To get constant folding back, feed the placeholder itself and drop the call of feeding.config.",
)

_FEED_POSITIONS = {"run": 1, "eval": 0}
# What opens a Session, and the position of its `config`.
_OPENERS = {
    "Session": 2,
    "InteractiveSession": 2,
    "MonitoredTrainingSession": 9,
    "managed_session": 1,
    "prepare_or_wait_for_session": 1,
}
_INPUTS = (
    "placeholder",
    "sparse_placeholder",
    "get_next",
    "dequeue",
    "dequeue_many",
    "batch",
    "shuffle_batch",
)
# Their results are meant to be fed, and nothing is folded through them.
_FEEDABLE = (
    "placeholder",
    "sparse_placeholder",
    "Variable",
    "get_variable",
    "zero_state",
    "get_tensor_by_name",
)


def guard_feeds(project: Project, options: Options) -> Iterator[Plan]:
    modules = program_modules(project)
    origins = program_origins(project)
    plans = plans_of_each(project, (m for m in modules if is_tf1(project, m)), _plans, origins)
    # Several feeds may go to one Session.
    yield from {str(plan.edits or plan.findings): plan for plan in plans}.values()


def _plans(project: Project, module: Module, origins: Origins) -> Iterator[Plan]:
    fed = next((key for key in _fed(origins, module) if _is_computed(origins, key)), None)
    if fed is None:
        return
    cause = origins.module_of(fed).location(fed)
    for user in loaded_with(project, module):
        for opener in _openers(origins, user):
            if edit := _edit(origins, opener):
                message = "{cause} feeds a computed tensor, so this Session does not fold constants"
                place = user.location(opener)
                done = COMPUTED_FEED.finding(Level.MIGRATED, place, message, cause)
                message = "{cause} feeds a computed tensor, which may fail; turn constant folding off here"
                skipped = COMPUTED_FEED.finding(Level.REVIEW, place, message, cause)
                yield Plan(COMPUTED_FEED.name, {user.path: [edit]}, [done], [skipped])


def _fed(origins: Origins, module: Module) -> Iterator[ast.expr]:
    for word, position in _FEED_POSITIONS.items():
        for call in filter(None, map(call_of, module.index.attributes.get(word, ()))):
            feeds = given(call, position, "feed_dict")
            for node in origins.nodes(feeds) if feeds else ():
                yield from filter(None, node.keys) if isinstance(node, ast.Dict) else ()
            for read in origins.reads(feeds) if isinstance(feeds, ast.Name) else ():
                if isinstance(item := parent(read), ast.Subscript) and isinstance(item.ctx, ast.Store):
                    yield item.slice


def _is_computed(origins: Origins, key: ast.expr) -> bool:
    """Whether an op may have made it from an input of the graph."""
    made = [n for n, _ in origins.of(key) if called_word(n) not in _FEEDABLE]
    made = [n for n in made if isinstance(n, ast.BinOp | ast.Call)]
    pending: list[Origin] = []
    for node in chain(made, (origin.node for origin in origins.each(pending))):
        if called_word(node) in _INPUTS:
            return True
        if isinstance(node, ast.BinOp | ast.Call) and called_word(node) not in _FEEDABLE:
            operands = [node.left, node.right] if isinstance(node, ast.BinOp) else node.args
            pending += map(Origin, operands)
    return False


def _openers(origins: Origins, module: Module) -> Iterator[ast.Call]:
    for word in _OPENERS if origins.covers(module) else ():
        for call in filter(None, map(call_of, module.index.attributes.get(word, ()))):
            if origins.callee(call).startswith("tensorflow") or word.islower():
                yield call


def _edit(origins: Origins, opener: ast.Call) -> Edit | None:
    config = given(opener, _OPENERS[called_word(opener)], "config")
    if is_spread(opener) or origins.callee(config).endswith("feeding.config"):
        return None
    if config is None:
        return Append(opener, f"config={support('feeding')}.config()")
    return Replace(config, f"{support('feeding')}.config({hole(config)})")
