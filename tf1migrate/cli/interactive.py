"""Ask about each plan: `rewrite --interactive`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from tf1migrate.cli.console import show
from tf1migrate.core.result import Proposal
from tf1migrate.report import text

_QUESTION = "Apply? [y]es, [n]o, [a]ll of this rule, [q]uit: "
_ANSWERS = {"y": "yes", "n": "no", "a": "all", "q": "quit"}


class Reviewer:
    """Quitting, like the end of the input, keeps what was accepted and skips the rest."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._last_answers: dict[str, str] = {}  # by rule

    def __call__(self, proposal: Proposal) -> bool:
        answer = self._last_answers.get(proposal.rule)
        # A plan with nothing to show only follows up on its rule's last one, as a name follows its import.
        is_settled = answer == "all" or (answer and not proposal.changes)
        if not is_settled:
            if "quit" in self._last_answers.values():
                return False
            show(text.proposal(proposal, self._base), err=True)
            answer = self._last_answers[proposal.rule] = _ask()
        return answer in ("yes", "all")


def _ask() -> str:
    while True:
        click.echo(_QUESTION, nl=False, err=True)
        line = sys.stdin.buffer.readline().decode(errors="replace")
        if not line or not sys.stdin.isatty():
            click.echo(err=True)
        word = line.strip().lower() if line else "quit"
        if (answer := _ANSWERS.get(word, word)) in _ANSWERS.values():
            return answer
