"""A program before it is laid out.

`$name` marks a graph value that the running code needs, and `$sess` the Session. The layout decides
whether it reads `name`, `self.name` or `ops["name"]`.
"""

import random
from textwrap import dedent, indent


def lines(text):
    return dedent(text).strip("\n").splitlines()


def nest(header, body):
    return [header, *indent("\n".join(body), "    ").splitlines()]


class Draft:
    def __init__(self, seed):
        self._seed = seed
        self.choices = {}
        self.session = None
        self.runs_dry = False  # the last run fails, and its effects that need no data race with the failure
        self.has_locals = False  # local variables, which need their own initializer
        self.has_tables = False
        self.has_queues = False

        self.data_helpers = []  # top-level definitions
        self.model_helpers = []
        self.build = []  # statements that make the graph
        self.fetches = ["$loss"]  # what each step fetches
        self.feeds = []  # `key: value` items that each step adds
        self.after_step = []  # statements that run the graph
        self.after_epoch = []
        self.at_end = []
        self.run = []  # all of those, in their loops

    def choose(self, topic, *options):
        """Each topic has its own stream, so a new topic leaves the other choices of a seed alone."""
        choice = random.Random(f"{self._seed} {topic}").choice(options)
        self.choices[topic] = getattr(choice, "__name__", choice)
        return choice

    def add(self, text):
        self.build += lines(text)

    def evaluate(self, topic, tensor):
        """An expression for the value of one tensor."""
        if self.session in ("monitored", "supervisor") or self.choose(topic, "run", "eval") == "run":
            return f"$sess.run({tensor})"
        return f"{tensor}.eval({'' if self.session in ('with', 'interactive') else 'session=$sess'})"
