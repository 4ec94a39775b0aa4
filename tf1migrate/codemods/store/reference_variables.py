"""What only TF1's reference variables can do. A script that takes its variables from the store has none."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word, text_of
from tf1migrate.analysis.points_to.solver import solve
from tf1migrate.analysis.points_to.values import MODEL, Sort
from tf1migrate.analysis.project import Project, loaded_by, per_module
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.store.drivers.roles import Roles

_BY_NAME = ("get_tensor_by_name", "as_graph_element")
_MAKERS = ("Variable", "get_variable", "model_variable", "variable")
_OF_LAYERS = re.compile(
    r"Variable|global_step|\w*(kernel|weights|bias|biases)|gamma|beta|moving_\w+|embeddings"
)


@per_module
def uses_of_references(project: Project, script: Module) -> list[Refusal]:
    facts = solve(project, loaded_by(project, script), ())
    reason = f"{script.path.name} stays in graph mode, and here needs a reference variable"
    uses = _uses(Roles(facts, ()))
    return [Obstacle.SHARED_CODE.at(facts.location(node), f"{reason}, {what}") for node, what in uses]


def _uses(roles: Roles) -> Iterator[tuple[ast.AST, str]]:
    facts = roles.facts
    for call in roles.calls_of("assign"):
        if len(call.args) > 2 or any(keyword.arg == "validate_shape" for keyword in call.keywords):
            yield call, "to change its shape"
    for feeds in filter(None, (run.feeds for run in roles.runs.values())):
        keys = (key for box in facts.values[feeds] for key in facts.key_sites.get(box, ()))
        given = (
            key.args[0] if isinstance(key, ast.Call) and called_word(key) == "zip" else key for key in keys
        )
        if any(facts.holds(key, {Sort.VARIABLE}) for key in given):
            yield feeds, "to feed it"
    lookups: list[ast.AST] = [call for call in roles.calls if called_word(call) in _BY_NAME]
    lookups += (run.fetches for run in roles.runs.values() if not facts.holds(run.fetches, MODEL))
    made = (call for call in roles.calls if called_word(call) in _MAKERS)
    words = {text_of(name) for call in made for name in (*call.args[:1], *(k.value for k in call.keywords))}
    takes_names = any(
        isinstance(node, ast.Attribute) and node.attr == "name" and Sort.VARIABLE in facts.sorts(node.value)
        for node in roles.nodes
    )
    for lookup in lookups:
        texts = [text for node in ast.walk(lookup) if (text := text_of(node))]
        if any(_names_a_variable(text, words) for text in texts) or takes_names and not texts:
            yield lookup, "whose name stands for its value"


def _names_a_variable(text: str, words: set[str | None]) -> bool:
    word = text.removesuffix(":0").rpartition("/")[2]
    first, _, count = word.rpartition("_")
    stems = {word, first} if count.isdigit() else {word}
    return text.endswith(":0") and any(stem in words or _OF_LAYERS.fullmatch(stem) for stem in stems)
