"""Keep the relations between random numbers: what repeats, what agrees and what differs.

TF1 gave each operation a stream of its own, which started afresh in each Session. Eager operations with one
seed share a stream, each traced function starts the streams of a graph seed again, and Keras takes its seeds
from Python's `random`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Const, External, Node, Step, ValueKind, literal, nodes_in
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.facts import has_run_before
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.binding_time import Staging

WITH_STATELESS_FORM = ("random.normal", "random.truncated_normal", "random.uniform")
_DRAWN_BY_TENSORFLOW = ("zeros", "ones", "constant", "random_normal", "random_uniform", "truncated_normal")


class Randomness:
    def __init__(self, staging: Staging) -> None:
        self._staging, self._trace = staging, staging.trace
        self._seeds = [n for n in self._trace.nodes if n.op == Op.SEED and n.constant("seed") is not None]

    def check(self) -> Iterator[Refusal]:
        for seed in self._seeds:
            if has_run_before(self._trace, seed) and any(map(self._draws, self._trace.nodes)):
                yield Obstacle.RANDOM_STREAMS.at(
                    seed, "this seed did not reach the graph that was built, and now would"
                )
        yield from self._check_shared_seeds()
        yield from self._check_sessions()
        if self._keras_draws and (use := self._use_of_python_random()):
            yield Obstacle.RANDOM_STREAMS.at(
                use, "Keras would take its seeds from this generator, in a program that sets a seed"
            )

    def is_stateless(self, node: Node) -> bool:
        """Whether a draw is made once and has to agree with another of the same seed."""
        return node not in self._staging.per_run and bool(self._rivals(node))

    @property
    def seeds_keras(self) -> bool:
        """Whether the graph's seed has to reach Keras too."""
        return bool(self._seeds and self._keras_draws) and not self._python_random

    def can_be_traced(self, run: Run) -> bool:
        """A second trace would repeat the first one's seeded numbers."""
        own = [node for node in self._staging.needed[run] if self._is_seeded_draw(node)]
        if not own:
            return True
        runs = (other for other, needed in self._staging.needed.items() if any(map(self._draws, needed)))
        inputs = (node for node in self._staging.needed[run] if node.op in (Op.PLACEHOLDER, Op.GET_NEXT))
        return all(other.call is run.call for other in runs) and all(map(_has_one_shape, inputs))

    def _draws(self, node: Node) -> bool:
        return node.kind is Kind.RANDOM and not node.traced and node.op != ".__call__"

    def _is_seeded_draw(self, node: Node) -> bool:
        return self._draws(node) and (bool(self._seeds) or node.constant("seed") is not None)

    @cached_property
    def _with_own_seed(self) -> list[Node]:
        made = (node for node in self._trace.nodes if self._draws(node) and node.constant("seed") is not None)
        return [n for n in made if n in self._staging.evaluated or n not in self._staging.per_run]

    def _rivals(self, node: Node) -> list[Node]:
        """The others that may run the same kernel with the same seed, with no graph seed set in between."""
        return [
            other
            for other in (self._with_own_seed if node in self._with_own_seed else ())
            if other is not node and _kernel(other) == _kernel(node)
            if ... in (seeds := (other.constant("seed"), node.constant("seed"))) or seeds[0] == seeds[1]
            if other.graph is node.graph or not any(seed.graph is node.graph for seed in self._seeds)
        ]

    def _check_shared_seeds(self) -> Iterator[Refusal]:
        per_run = self._staging.per_run
        for node in (node for node in self._with_own_seed if self._rivals(node)):
            if node in per_run:
                takes_turns = not per_run.isdisjoint(self._rivals(node))
            else:
                takes_turns = node.op not in WITH_STATELESS_FORM or node.constant("seed") is ...
            if takes_turns:
                yield Obstacle.RANDOM_STREAMS.at(
                    node, "this may share its seed with another operation, and eager ones take turns"
                )

    def _check_sessions(self) -> Iterator[Refusal]:
        sessions: dict[Node, set[Node]] = defaultdict(set)
        for run, needed in self._staging.needed.items():
            started = [v for node in needed if node.op == Op.INITIALIZE for v in node.facts["variables"]]
            drawn = (v for v in started if self._staging.is_random(v) and (self._seeds or _has_seed(v)))
            for node in (*filter(self._is_seeded_draw, needed), *drawn):
                sessions[node].add(run.session)
                if len(sessions[node]) > 1 and not self._is_restored(node):
                    yield Obstacle.RANDOM_STREAMS.at(
                        run.session, "each Session started this seeded stream afresh"
                    )

    def _is_restored(self, node: Node) -> bool:
        return any(other.op == Op.RESTORE and node in other.facts["writes"] for other in self._trace.nodes)

    @cached_property
    def _keras_draws(self) -> list[Node]:
        return [node for node in self._trace.nodes if _is_drawn_by_keras(node)]

    @cached_property
    def _python_random(self) -> list[tuple[str, Step]]:
        seen = (evaluation for evaluations in self._trace.evaluations.values() for evaluation in evaluations)
        names = ((s.value.name, s.step) for s in seen if isinstance(s.value, External))
        return [(name, step) for name, step in names if name.startswith("random.")]

    def _use_of_python_random(self) -> Step | None:
        is_seeded = any(name == "random.seed" for name, _ in self._python_random)
        if not is_seeded:
            return self._python_random[0][1] if self._seeds and self._python_random else None
        first = self._keras_draws[0].time
        return next((s for name, s in self._python_random if name != "random.seed" and s.time > first), None)


def _kernel(node: Node) -> str:
    return node.op if node.op in WITH_STATELESS_FORM else "random.uniform"


def _has_seed(variable: Node) -> bool:
    return any(given.constant("seed") is not None for given in nodes_in(*variable.arguments.values()))


def _has_one_shape(node: Node) -> bool:
    shape = node.constant("shape", ...)
    return isinstance(shape, list | tuple) and None not in shape


def _is_drawn_by_keras(node: Node) -> bool:
    if node.op == Op.LAYER_OBJECT and node.facts["layer_kind"] == "dropout":
        return node.constant("seed") is None
    part = node.facts.get("part")
    if node.value_kind is not ValueKind.VARIABLE or part is None and node.facts["symbol"] != "get_variable":
        return False
    if part is not None and not part.endswith(("kernel", "embeddings")):
        return False
    maker = node.facts["owner"] if part is not None else node
    given = [
        value for name, value in maker.arguments.items() if name in ("initializer", "kernel_initializer")
    ]
    scope = node.facts["initializing_scope"]
    value = next(
        (v for v in given if literal(v) is not None), scope.arguments["initializer"] if scope else None
    )
    if isinstance(value, Node) and value.value_kind is ValueKind.OBJECT:
        name: str = value.op
    elif isinstance(value, External):
        name = value.name
    else:
        return value is None or isinstance(value, Const) and isinstance(value.value, str)
    stem = name.rpartition(".")[2].removesuffix("_initializer")
    return (
        "keras." in name and stem.lower() not in _DRAWN_BY_TENSORFLOW[:3] or stem not in _DRAWN_BY_TENSORFLOW
    )
