"""`tf1migrate explain`."""

from __future__ import annotations

import click

from tf1migrate.cli.console import Failure, show
from tf1migrate.report import rule_pages
from tf1migrate.settings import SettingsError, find_rule


@click.command()
@click.argument("rule", required=False)
def explain(rule: str | None) -> None:
    """List the rules, or show one: what, why, before, after.

    The cause of a `sessions` finding, such as unfollowed-code, has a page too.
    """
    if rule in rule_pages.OBSTACLES:
        show(rule_pages.obstacle_page(rule_pages.OBSTACLES[rule]))
        return
    try:
        show(rule_pages.listing() if rule is None else rule_pages.page(find_rule(rule)))
    except SettingsError as error:
        raise Failure(str(error)) from None
