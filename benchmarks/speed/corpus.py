"""The two tools side by side on real projects and on one small file."""

from __future__ import annotations

import ast
import gc
import json
import subprocess
import sys
import time
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from statistics import mean, median

from measure import Cost, copy_of, judge, rewrite, upgrade

_HERE = Path(__file__).parent
_BASELINE_FORMAT = 1


def download(folder: Path) -> Path:
    """Unpack the pinned releases, without their dependencies."""
    for release in (_HERE / "corpus.txt").read_text().split():
        archives = folder / ".archives" / release
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--ignore-requires-python"]
        subprocess.run([*pip, "--only-binary=:all:", "--dest", archives, release], check=True)
        with zipfile.ZipFile(next(archives.iterdir())) as wheel:
            wheel.extractall(folder / release.replace("==", "-"))
    return folder


def projects_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))


def count_lines(project: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in project.rglob("*.py"))


def compare_projects(projects: list[Path], baseline: Path | None, repeats: int) -> list[bool]:
    print(f"\n{'CPU seconds':26}{'lines':>8}{'parse':>8}{'tf_upgrade_v2':>15}{'tf1migrate':>12}{'ratio':>7}")
    rows, theirs, ours = [], {}, {}
    for project in projects:  # by turns, so that both tools meet the same load
        runs = [_rewrite_cost(project)]
        theirs[project] = _upgrade_cost(project, baseline)
        runs += [_rewrite_cost(project) for _ in range(repeats - 1)]
        ours[project] = Cost(*map(mean, zip(*runs, strict=True)))  # one short run is at the mercy of the load
        rows.append((count_lines(project), _parse_seconds(project), theirs[project].cpu, ours[project].cpu))
        _print_row(project.name, *rows[-1])
    lines, parse, old, new = map(sum, zip(*rows, strict=True))
    _print_row("all", lines, parse, old, new)
    hungriest = max(projects, key=lambda project: ours[project].peak_mb)
    peak, their_peak = ours[hungriest].peak_mb, theirs[hungriest].peak_mb
    least, slowest = min((theirs[project].cpu / ours[project].cpu, project.name) for project in projects)
    speed = f"{lines / new:,.0f} lines a CPU second, {new / parse:.1f} times the cost of parsing"
    return [
        judge(f"{old / new:.1f} times as fast over all; {speed}", old / new >= 2, "2"),
        judge(f"the least gain is on {slowest}: {least:.1f} times", least > 1, "over 1"),
        judge(
            f"peak memory, on {hungriest.name}: {peak:.0f} MB (tf_upgrade_v2: {their_peak:.0f} MB)",
            peak < 500,
            "under 500",
        ),
    ]


def compare_small_file(repeats: int) -> list[bool]:
    folder = _HERE / "programs" / "small"
    seconds: dict[object, list[float]] = {upgrade: [], rewrite: []}
    for tool in [rewrite, upgrade, rewrite] * repeats:  # by turns, so that both tools meet the same load
        with copy_of(folder) as copy:
            seconds[tool].append(tool(copy).cpu)
    old, new = map(median, seconds.values())
    figure = f"\none {count_lines(folder)}-line pipeline, CPU: {new:.2f} s against {old:.2f} s"
    return [judge(f"{figure}, {old / new:.1f} times as fast", old / new >= 5, "5")]


def _print_row(name: str, lines: float, parse: float, old: float, new: float) -> None:
    print(f"{name:26}{lines:8,}{parse:8.2f}{old:15.1f}{new:12.2f}{old / new:7.1f}", flush=True)


def _rewrite_cost(project: Path) -> Cost:
    with copy_of(project) as copy:
        return rewrite(copy)


def _upgrade_cost(project: Path, baseline: Path | None) -> Cost:
    known = {}
    if baseline and baseline.exists():
        stored = json.loads(baseline.read_text())
        if stored.get("format") != _BASELINE_FORMAT:
            sys.exit(f"{baseline} is not a baseline that this benchmark wrote")
        known = stored["projects"]
    if project.name not in known:
        with copy_of(project) as copy:
            known[project.name] = upgrade(copy)._asdict()
        if baseline:
            baseline.write_text(json.dumps({"format": _BASELINE_FORMAT, "projects": known}, indent=1))
    return Cost(**known[project.name])


def _parse_seconds(project: Path) -> float:
    """The limit for any tool written in Python: `ast.parse` and one walk, with no start-up or collector."""
    sources = [path.read_bytes() for path in project.rglob("*.py")]
    gc.disable()
    start = time.process_time()
    for source in sources:
        with suppress(SyntaxError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sum(1 for _ in ast.walk(ast.parse(source)))
    gc.enable()
    return time.process_time() - start
