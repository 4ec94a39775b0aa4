import json

import pytest

from tests.programs import git, save

SOURCES = [
    ["import tensorflow as tf"],
    ["x = 2.0\n", "print(tf.log(x))"],
    ["# CRF\n", "tf.contrib.tensor_forest.ForestHParams"],
]
CELLS = [
    {"cell_type": "markdown", "metadata": {}, "source": ["# Title"]},
    *({"cell_type": "code", "metadata": {}, "outputs": [], "source": source} for source in SOURCES),
]


@pytest.mark.parametrize("indent", [1, None])
def test_diffs_and_findings_name_the_cell(cli, project, indent):
    text = json.dumps({"cells": CELLS, "metadata": {}, "nbformat": 4}, indent=indent)
    save(project, {"n.ipynb": text.encode()})

    (run,) = json.loads(cli("rewrite", "--check", "--output-format=sarif", ".").stdout)["runs"]
    blocked = run["results"][-1]
    assert blocked["message"]["text"].startswith("cell 4, line 2: ")
    line = blocked["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert "tf.contrib.tensor_forest" in text.split("\n")[line - 1]

    done = cli("rewrite", "--diff", "--interactive", "--report", "r.html", ".", stdin="a\n")
    assert "@@ cell 3\n x = 2.0\n-print(tf.log(x))\n" in done.stderr
    assert "\nn.ipynb:cell 4:2:1: " in done.stderr
    assert "# CRF" in (project / "r.html").read_text()
    assert " @@ cell 3\n" in done.stdout
    git(project, "apply", stdin=done.stdout_bytes)
    assert (project / "n.ipynb").read_text() == text.replace("tf.log", "tf.math.log")
