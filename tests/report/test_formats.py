import json
import os
from pathlib import Path

import jsonschema
import pytest
from click import unstyle

from tf1migrate import __version__
from tf1migrate.report import machine, text


def test_json(result, tmp_path):
    document = json.loads(machine.as_json(result, tmp_path))
    assert document.pop("findings")[-1] == {
        "rule": "graph",
        "level": "compat",
        "path": "n.ipynb",
        "cell": 4,
        "line": 1,
        "column": 1,
        "message": "see <b>a, 100%.py:1",
        "topic": None,
        "cause": {"path": "<b>a, 100%.py", "cell": None, "line": 1, "column": 1},
    }
    assert len(document.pop("programs")) == 2
    assert document == {
        "format_version": 1,
        "tool_version": __version__,
        "written": False,
        "exit_status": 1,
        "summary": {
            "files": 2,
            "files_changed": 2,
            "verdicts": {"migrated": 0, "repaired": 0, "review": 0, "compat": 1, "blocked": 1},
            "findings": {"migrated": 1, "repaired": 1, "review": 1, "compat": 1, "blocked": 1},
        },
        "files": [
            {"path": "<b>a, 100%.py", "changed": True, "new": False, "verdict": "blocked"},
            {"path": "n.ipynb", "changed": True, "new": False, "verdict": "compat"},
        ],
        "warnings": [],
        "errors": [],
    }


def test_sarif(result, tmp_path):
    (run,) = json.loads(machine.as_sarif(result, tmp_path))["runs"]
    assert [entry["level"] for entry in run["results"]] == ["note", "note", "error", "warning", "warning"]
    assert run["results"][2]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "%3Cb%3Ea%2C%20100%25.py", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 43, "startColumn": 5},
    }
    assert "declined" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names sarif-schema-2.1.0.json")
def test_sarif_against_its_schema(result, tmp_path):
    result.errors.append("cannot read x")
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    document = json.loads(machine.as_sarif(result, tmp_path))
    jsonschema.validate(document, schema, format_checker=jsonschema.FormatChecker())


def test_github_annotations_are_one_line_each(result, tmp_path):
    result.written = True
    repaired, blocked, review, _ = machine.as_github(result, tmp_path).splitlines()
    assert repaired == "::notice file=<b>a%2C 100%25.py,line=22,col=5,title=tf1migrate pad (repaired)::padded"
    assert blocked.startswith("::error ") and "::see line 22%0A</script>" in blocked
    assert review.endswith("::cell 3, line 2: check it")


def test_text_names_cells_and_tells_repairs_apart(result, tmp_path):
    repaired, blocked, review, _ = map(unstyle, text.findings(result, tmp_path, verbose=False))
    assert repaired == "<b>a, 100%.py:22:5: pad padded [repaired]"
    assert "see line 22\\n</script>" in blocked
    assert review == "n.ipynb:cell 3:2:1: pad check it [review]"


def test_the_summary_has_recipes_and_notes_seeds_once(result, tmp_path):
    result.files[0].findings.append(result.files[0].findings[0])
    summary = unstyle("\n".join(text.summary(result, tmp_path, verbose=True)))
    assert summary.count("note: the numbers will differ") == 1
    assert "Run again and accept the change" in summary
    assert summary.endswith("with 1 repair. 2 findings are left for a person, besides 1 on compat.")
