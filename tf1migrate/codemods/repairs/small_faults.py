"""Faults that lie in one call or comparison."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Unknown, Value
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes.arguments import argument
from tf1migrate.analysis.shapes.infer import tensor
from tf1migrate.analysis.shapes.spec import shape_text
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, TracedProgram, Verdict, checks, place_of
from tf1migrate.codemods.repairs.components import described, incoming
from tf1migrate.core.edits import Plan, Remove, Rename
from tf1migrate.core.findings import Level
from tf1migrate.core.rules import Rule

PADDED_BATCH_ARGUMENT = Rule(
    "padded-batch-argument",
    "An argument that padded_batch does not take is removed.",
    "batch takes num_parallel_calls and deterministic. padded_batch never has, and raises a TypeError.",
    before="dataset.padded_batch(8, num_parallel_calls=4)",
    after="dataset.padded_batch(8)",
    recipe="Any other unknown argument is probably misspelt, so it is reported and not removed.",
)
VOCABULARY_SIZE = Rule(
    "vocabulary-size",
    "vocab_size() of a Keras lookup layer becomes vocabulary_size().",
    "The method was renamed, and the old name is gone.",
    before="lookup.vocab_size()",
    after="lookup.vocabulary_size()",
)
FILTER_EQUALITY = Rule(
    "filter-equality",
    "A TF1 filter that uses == or != on tensors is reported.",
    "TF1 compares the objects, so == is always false and != always true. TF2 compares the values, so the "
    "filter starts to keep other elements.",
    recipe="If values were meant, write tf.equal or tf.not_equal. To keep the old result, remove the test.",
)
ASSIGN_SHAPE = Rule(
    "assign-shape",
    "A variable that is assigned a value of another shape is reported.",
    "A variable keeps the shape that it was made with, and the assign raises a ValueError.",
    recipe="Correct the value. If the shape is meant to change, make the variable with "
    "shape=tf.TensorShape(None).",
)
_PARAMETERS = ("batch_size", "padded_shapes", "padding_values", "drop_remainder", "name")
_OF_BATCH = ("num_parallel_calls", "deterministic")


def unknown_arguments(project: Project, module: Module) -> Iterator[Plan]:
    """The method's name is enough to go by, unless the project has one of its own."""
    for method in module.index.attributes.get("padded_batch", ()):
        call = parent(method)
        unknown = [k for k in getattr(call, "keywords", ()) if k.arg and k.arg not in _PARAMETERS]
        if not unknown or project.defines("padded_batch"):
            continue
        for keyword in unknown:
            rule, place = PADDED_BATCH_ARGUMENT, module.location(keyword)
            message = f"padded_batch takes no {keyword.arg}"
            if keyword.arg in _OF_BATCH:
                finding = rule.finding(Level.REPAIRED, place, f"{message}, so it is removed")
                yield Plan(rule.name, {module.path: [Remove(keyword)]}, [finding])
            else:
                near = get_close_matches(keyword.arg or "", _PARAMETERS, 1)
                advice = f"write {near[0]} if that was meant" if near else "remove it"
                yield Plan(rule.name, findings=[rule.finding(Level.BLOCKED, place, f"{message}; {advice}")])


def old_vocabulary_sizes(programs: list[TracedProgram], module: Module) -> Iterator[Plan]:
    for method in module.index.attributes.get("vocab_size", ()):
        owners = [value for program in programs for value in program.trace.values(method.value)]
        known = [owner for owner in owners if not isinstance(owner, Unknown) or owner.origin]
        if known and all(map(_is_lookup_layer, known)) and getattr(parent(method), "func", None) is method:
            edit = Rename(method, "vocabulary_size")
            message = "vocab_size() is gone; it is now vocabulary_size()"
            finding = VOCABULARY_SIZE.finding(Level.REPAIRED, place_of(module, method), message)
            yield Plan(VOCABULARY_SIZE.name, {module.path: [edit]}, [finding])


def _is_lookup_layer(value: Value) -> bool:
    origin = value.origin if isinstance(value, Unknown) else None
    name = value.op if isinstance(value, Node) else origin.name if origin else ""
    return bool(
        re.fullmatch(r"(\w+\.)*(tf_)?keras\.(\w+\.)*(StringLookup|IntegerLookup|TextVectorization)", name)
    )


@checks("dataset.filter")
def equality_in_filter(site: CheckedCall) -> Verdict:
    trace, predicate = site.program.trace, site.node.facts.get("frame")
    start = predicate.born if predicate else site.node.time
    for comparison, _, _ in trace.comparisons:
        seen = next((s for s in trace.evaluations[comparison] if start < s.time < site.node.time), None)
        is_equality = isinstance(comparison.ops[0], ast.Eq | ast.NotEq)
        if seen and is_equality and site.is_tf1 and not _compares_values(site.program):
            module, is_equal = seen.frame.module, isinstance(comparison.ops[0], ast.Eq)
            written = " ".join(module.source(comparison).split())
            message = (
                f"`{written}` on the element {described(incoming(site.node))} "
                f"is always {not is_equal} in TF1, and compares values in TF2; "
                f"write tf.{'equal' if is_equal else 'not_equal'} if that was meant"
            )
            finding = FILTER_EQUALITY.finding(Level.REVIEW, module.location(comparison), message)
            return Plan(FILTER_EQUALITY.name, findings=[finding])
    return NoRepair.INDIFFERENT


def _compares_values(program: TracedProgram) -> bool:
    return any(node.op in ("enable_v2_behavior", "enable_tensor_equality") for node in program.trace.nodes)


@checks(Op.ASSIGN)
def assign_of_another_shape(site: CheckedCall) -> Verdict:
    node = site.node
    if node.facts["symbol"] not in ("assign", ".assign") or len(node.facts.get("writes", ())) != 1:
        return NoRepair.INDIFFERENT
    [variable] = node.facts["writes"]
    old, new = tensor(variable).shape, tensor(argument(node, "value")).shape
    if old is None or new is None:
        return NoRepair.INDIFFERENT
    pairs = zip(old, new, strict=False)
    if len(old) == len(new) and not any(
        isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs
    ):
        return NoRepair.INDIFFERENT
    message = (
        f"a value of shape {shape_text(new)} is assigned to the variable of shape {shape_text(old)} made at "
        "{cause}; correct the value, or make the variable with shape=tf.TensorShape(None)"
    )
    return site.plan(ASSIGN_SHAPE, Level.BLOCKED, message, cause=variable)
