"""Write tf1migrate/catalog/catalogue.tsv from what real TensorFlow releases hold.

    python tools/catalogue/build.py TF1_PYTHON TF215_PYTHON

The arguments are interpreters with TensorFlow 1.15 and 2.15. The one that runs this script needs the
current TensorFlow, tf-keras and tf-slim. The columns are described in tf1migrate/catalog/symbols.py.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import exceptions
from rows import Releases, all_rows

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parents[1] / "tf1migrate" / "catalog" / "catalogue.tsv"


def survey(python: str, cache: Path | None, modules: list[str], **environment: str) -> dict[str, Any]:
    if cache and cache.exists():
        return json.loads(cache.read_text())
    text = subprocess.run(
        [python, str(HERE / "survey.py")],
        input="\n".join(modules),
        env=os.environ | {"TF_USE_LEGACY_KERAS": ""} | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    if cache:
        cache.write_text(text)
    return json.loads(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tf1_python")
    parser.add_argument("tf215_python")
    parser.add_argument("--cache", type=Path, help="keep the surveys in this folder, and use them again")
    options = parser.parse_args()

    def cached(name: str) -> Path | None:
        return options.cache and options.cache / f"{name}.json"

    old = survey(options.tf1_python, cached("tf1"), [])
    private = [f"tensorflow.{name}" for name in old["private"] if not name.startswith("contrib")]
    private += exceptions.MOVED_MODULES.values()
    releases = Releases(
        old=old,
        new=survey(sys.executable, cached("tf2"), private),
        legacy=survey(sys.executable, cached("legacy"), [], TF_USE_LEGACY_KERAS="1"),
        estimator=survey(options.tf215_python, cached("tf215"), []),
    )
    header = (
        f"# TensorFlow {old['version']} against {releases.new['version']}. Made by tools/catalogue/build.py."
    )
    lines = sorted("\t".join(row).rstrip("\t") for row in all_rows(releases))
    OUTPUT.write_text("\n".join([header, *lines, ""]), newline="\n")
    print(f"{len(lines)} rows in {OUTPUT}")


if __name__ == "__main__":
    main()
