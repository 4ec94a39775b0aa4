"""Verdicts in each report, and how much a terminal shows."""

import json
import re

from click import unstyle

from tf1migrate.batch.manifest import ManifestEntry
from tf1migrate.batch.summary import SummaryRow
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.programs import Cause, Program
from tf1migrate.core.result import FileResult, Result
from tf1migrate.report import html, machine, text


def terminal(result, base, verbose=False):
    lines = [*text.findings(result, base, verbose=verbose), *text.summary(result, base, verbose=verbose)]
    return list(map(unstyle, lines))


def crowded(folder, size):
    files, programs = [], []
    for number in range(size):
        path = folder / f"script_{number}.py"
        findings = [
            Finding("removed", Level.BLOCKED, Location(path, 3), f"tf.x{number} is gone", topic=f"{number}"),
            Finding("python2", Level.REVIEW, Location(path, 4), "check the division"),
            *(Finding("compat-v1", Level.COMPAT, Location(path, line), "on compat") for line in range(5, 9)),
        ]
        files.append(FileResult(path, b"", b"", findings, findings))
        programs.append(Program(path, tuple(map(Cause, findings[number % 2 : 3]))))
    return Result(files, programs_before=programs)


def test_the_terminal_leads_with_the_programs(result, tmp_path):
    lines = list(map(unstyle, text.summary(result, tmp_path)))
    assert lines[1] == "Programs, once migrated: 1 will not run, 1 runs unless a condition holds"
    assert lines[2].startswith("  will not run    <b>a, 100%.py (install tf-keras; TF1 checkpoints do not")
    assert any(line.lstrip().startswith("- unless `</script>") for line in lines)


def test_much_fits_on_one_screen_and_says_what_it_leaves_out(tmp_path):
    result = crowded(tmp_path, 200)
    lines = terminal(result, tmp_path)
    assert len(lines) <= 36
    assert lines[0].endswith("[blocked]")
    said = " ".join(lines)
    assert "Not shown: 193 blocked, 200 review." in said and "compat-v1 (800)" in said
    assert "Of the others, 90 will not run, 100 run on compat." in said
    assert sum(line.endswith("]") for line in terminal(result, tmp_path, verbose=True)) == 1200


def test_findings_of_one_kind_share_a_line(tmp_path):
    assert "check the division [review] (and 4 more like it)" in terminal(crowded(tmp_path, 5), tmp_path)[5]


def test_json_and_a_batch_row(result, tmp_path):
    blocked, doubtful = programs = json.loads(machine.as_json(result, tmp_path))["programs"]
    assert (blocked["verdict"], blocked["install"], blocked["checkpoints_load"]) == (
        "blocked",
        ["tf-keras"],
        False,
    )
    assert (doubtful["path"], doubtful["verdict"]) == ("n.ipynb", "review")
    assert [(cause["level"], cause["line"]) for cause in doubtful["causes"]] == [("review", 43)]
    row = SummaryRow(ManifestEntry("/a"), programs=programs)
    data = row.as_data() | {"left": 1}
    page = html.render("batch.html", rows=[(data, row)], headline="").decode()
    assert "1 will not run, 1 runs unless a condition holds" in page and "<img" not in page


def test_the_page_leads_with_the_programs(result, tmp_path):
    page = html.page(result, tmp_path, "demo").decode()
    assert re.findall('<section id="(.*?)"', page)[0] == "programs"
    assert re.findall('class="badge .*?">(.*?)<', page)[:2] == ["will not run", "runs, unless"]


def test_sarif_keeps_the_most_pressing_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "SARIF_LIMIT", 4)
    (run,) = json.loads(machine.as_sarif(crowded(tmp_path, 2), tmp_path))["runs"]
    assert [entry["properties"]["level"] for entry in run["results"]] == ["blocked"] * 2 + ["review"] * 2
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "4 most pressing of 12 findings" in notice["message"]["text"]
