"""The rules, for `explain` and as Markdown.

`python -m tf1migrate.report.rule_pages > docs/rules.md` renews the reference.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from textwrap import dedent

from click import style

from tf1migrate.codemods import all_rules
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.core.rules import Rule
from tf1migrate.report.obstacle_examples import EXAMPLES, START
from tf1migrate.report.text import paragraphs

OBSTACLES = {obstacle.code: obstacle for obstacle in Obstacle}


def listing() -> Iterator[str]:
    rules = all_rules()
    width = max(map(len, rules), default=0)
    for rule in rules.values():
        yield f"{style(rule.name.ljust(width), bold=True)}  {rule.summary}"


def page(rule: Rule) -> Iterator[str]:
    yield style(rule.name, bold=True)
    yield from paragraphs(rule.summary, "  ")
    for title, text, is_code in _sections(rule):
        yield ""
        yield style(title, bold=True)
        yield from (f"  {line}".rstrip() for line in text.splitlines()) if is_code else paragraphs(text, "  ")
    if rule is SESSIONS:
        yield ""
        yield style("What keeps a program in graph mode", bold=True)
        yield "  `tf1migrate explain CAUSE` gives an example."
        for code, obstacle in OBSTACLES.items():
            yield f"  {style(code, bold=True)}"
            yield from paragraphs(obstacle.explanation, " " * 6)


def obstacle_page(obstacle: Obstacle) -> Iterator[str]:
    yield f"{style(obstacle.code, bold=True)}, a cause of {SESSIONS.name} findings"
    yield from paragraphs(obstacle.explanation, "  ")
    yield from paragraphs("If this only rules out plain code, the program goes over the store.", "  ")
    if example := EXAMPLES.get(obstacle):
        yield ""
        yield style("Example", bold=True)
        yield from (f"  {line}".rstrip() for line in f"{START}\n{example}".splitlines())
    yield ""
    yield style("What is left to you", bold=True)
    yield from paragraphs(SESSIONS.recipe, "  ")


def markdown(rules: Iterable[Rule]) -> str:
    rules = list(rules)
    index = [f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |" for rule in rules]
    blocks = [
        "# Rules",
        "`tf1migrate explain RULE` prints the same text. This page is generated from the rules by\n"
        "`python -m tf1migrate.report.rule_pages > docs/rules.md`.",
        "\n".join(["| Rule | What it does |", "|---|---|", *index]),
    ]
    for rule in rules:
        blocks += [f"## {rule.name}", rule.summary]
        for title, text, is_code in _sections(rule):
            blocks.append(f"{title}:\n\n```python\n{text}\n```" if is_code else f"**{title}.** {text}")
    return "\n\n".join(blocks)


def _sections(rule: Rule) -> Iterator[tuple[str, str, bool]]:
    for title, text, is_code in (
        ("Why", rule.why, False),
        ("Before", rule.before, True),
        ("After", rule.after, True),
        ("What is left to you", rule.recipe, False),
    ):
        if text:
            yield title, dedent(text).strip("\n").rstrip(), is_code


if __name__ == "__main__":
    print(markdown(all_rules().values()))
