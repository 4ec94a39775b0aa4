"""`tf1migrate explain`."""

from __future__ import annotations

import click

from tf1migrate.cli.console import Failure, show
from tf1migrate.report import rule_pages
from tf1migrate.settings import SettingsError, find_rule


@click.command()
@click.argument("rule", required=False)
def explain(rule: str | None) -> None:
    """List the rules, or show one: what, why, before, after."""
    try:
        show(rule_pages.listing() if rule is None else rule_pages.page(find_rule(rule)))
    except SettingsError as error:
        raise Failure(str(error)) from None
