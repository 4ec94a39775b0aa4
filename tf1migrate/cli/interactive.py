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
        self._accepted_rules: set[str] = set()
        self._has_quit = False

    def __call__(self, proposal: Proposal) -> bool:
        if proposal.rule in self._accepted_rules:
            return True
        if self._has_quit:
            return False
        show(text.proposal(proposal, self._base), err=True)
        answer = _ask()
        if answer == "all":
            self._accepted_rules.add(proposal.rule)
        self._has_quit = answer == "quit"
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
