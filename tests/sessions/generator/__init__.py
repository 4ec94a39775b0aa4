"""Seeded TF1 programs that print the same on every run.

A program is made of independent choices: where its data comes from, its model, how it trains, what else
it keeps in variables, how it fetches, how it opens its Session, and how all that is laid out in files.
"""

from tests.sessions.generator.draft import Draft
from tests.sessions.generator.extras import add_extras
from tests.sessions.generator.layouts import lay_out
from tests.sessions.generator.models import add_model, add_training
from tests.sessions.generator.sources import add_source
from tests.sessions.generator.steps import add_runs


def generate(seed):
    """The program's {file name: text}, and the choices that made it."""
    draft = Draft(seed)
    draft.session = draft.choose(
        "session", "with", "with", "assigned", "interactive", "config", "graph", "monitored", "supervisor"
    )
    source = add_source(draft)
    draft.runs_dry = source.batches is None
    add_model(draft)
    add_training(draft)
    add_extras(draft)
    add_runs(draft, source)
    return lay_out(draft), draft.choices
