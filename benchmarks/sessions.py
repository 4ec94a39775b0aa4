"""Count the Sessions that `rewrite` removes from some repositories, and what keeps the others.

Usage: python benchmarks/sessions.py REPOSITORY...   Nothing is written.
"""

from __future__ import annotations

import re
import sys
from collections import Counter
from pathlib import Path

from tf1migrate.core.options import Options
from tf1migrate.core.result import FileResult
from tf1migrate.engine.run import migrate

_OPENERS = rb"(?:Interactive|(?:Singular)?Monitored\w*)?Session|(?:managed|prepare_or_wait_for)_session"
_OPENING = re.compile(rb"^[^#\n]*?(?<!requests\.)\b(?:" + _OPENERS + rb")\s*\(", re.M)


def kind_of(file: FileResult) -> str:
    if any(finding.rule == "unreadable-file" for finding in file.findings):
        return "files that cannot be read as Python"
    is_test = re.search(rb"^class \w+\(.*TestCase\)", file.before, re.M) and "test" in file.path.name
    return "unit tests" if is_test else "programs"


def main(repositories: list[str]) -> None:
    before, after, blockers = Counter[str](), Counter[str](), Counter[str]()
    for repository in map(Path, repositories):
        counts = Counter[str]()
        for file in migrate([repository], Options()).files:
            if file.path.suffix == ".py":
                old, new = (len(_OPENING.findall(text)) for text in (file.before, file.after))
                before[kind_of(file)] += old
                after[kind_of(file)] += new
                counts.update(all=old, gone=old - new)
            blockers.update(
                f.topic for f in file.findings if f.rule == "sessions" and f.level.label == "compat"
            )
        print(f"{repository.name}: {counts['gone']} of {counts['all']}", flush=True)
    for kind, count in before.items():
        print(f"Sessions gone in {kind}: {count - after[kind]} of {count}")
    for reason, count in blockers.most_common(20):
        print(f"{count:4} programs: {reason}")


if __name__ == "__main__":
    main(sys.argv[1:])
