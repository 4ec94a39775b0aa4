"""The kinds of thing that keep a program in graph mode. A finding has the code of one as its topic."""

from __future__ import annotations

from enum import Enum

from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.core.findings import Location


class Obstacle(Enum):
    UNFOLLOWED_CODE = "Some code that handles tensors cannot be followed without running it."
    GRAPH_ONLY_CALL = "A call needs the graph itself, and has no eager form."
    UNSUPPORTED_ARGUMENT = "An argument has no TF2 form that computes the same."
    SESSION_SETUP = "A Session has hooks, settings or state of its own that eager code would not have."
    FEEDS = "It is not certain what a run feeds, or with which dtype."
    FETCHES = "It is not certain what a run fetches."
    ITERATORS = "It is not certain which iterator a run reads, or where that starts again."
    LINE_VARIES = "One line runs several times, and would need different new code each time."
    BUILD_TIME_VALUE = (
        "Code can tell the moment at which the graph is built from the moment at which it runs."
    )
    STATIC_SHAPE = "Code reads a shape while the graph is built, and eager tensors have other shapes."
    MODEL_FUNCTION = "A function computes tensors, and also does something that must happen only once."
    VARIABLE_CREATION = "A variable is made or shared in a way that gives it no one place in the new code."
    VARIABLE_NAMES = "Code uses the name that TF1 gave a variable."
    REINITIALIZATION = "Variables are initialized again, and their first values cannot be had there."
    CHECKPOINT_CONTENTS = "It is not certain which variables a checkpoint holds, or under which names."
    META_GRAPH = "The project uses the `.meta` file of a checkpoint, which only a graph can write."
    RANDOM_STREAMS = "Seeded random numbers would no longer repeat, agree or differ as they did."
    GRADIENTS = "Gradients or an optimizer are used in a way that one gradient tape cannot record."
    LAYERS = "A layer or a metric would compute something else in Keras."
    SUMMARIES = "It is not certain which summaries are written."
    MIXED_STATEMENT = "One statement holds both what a run needs and what it must leave out."
    OUT_OF_SCOPE = "The new code needs a name that is taken, or that cannot be seen from where it stands."
    FUNCTION_SIGNATURE = (
        "A function has to change its parameters, and is declared or called in a way that hides them."
    )
    SHARED_CODE = "Code that has to change is also used by code that stays as it is."
    TEST_CASE = "The file holds unit tests, and so is no one program."
    TOO_LARGE = "The program is past the limit on the steps that are followed."

    @property
    def code(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def explanation(self) -> str:
        return self.value

    def at(self, place: Step | Node | Location, reason: str) -> Refusal:
        return Refusal(self, place, reason)


class Refusal(Blocked):
    def __init__(self, obstacle: Obstacle, place: Step | Node | Location, reason: str) -> None:
        super().__init__(place, reason)
        self.obstacle = obstacle
