"""The two tools side by side on real projects and on one small file."""

from __future__ import annotations

import ast
import gc
import json
import os
import subprocess
import sys
import time
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import mean, median

from measure import Cost, copy_of, judge, on_cores, rewrite, upgrade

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
    largest = max(projects, key=count_lines)
    peak, their_peak = ours[largest].peak_mb, theirs[largest].peak_mb
    speed = f"{lines / new:,.0f} lines a CPU second, {new / parse:.1f} times the cost of parsing"
    return [
        judge(f"{old / new:.1f} times as fast; {speed}", old / new >= 7, "7"),
        judge(
            f"peak memory on {largest.name}: {peak:.0f} MB (tf_upgrade_v2: {their_peak:.0f} MB)",
            peak < 250,
            "under 250",
        ),
    ]


def compare_small_file(repeats: int) -> list[bool]:
    folder = _HERE / "programs" / "small"
    walls: dict[object, list[float]] = {upgrade: [], rewrite: []}
    for tool in [rewrite, upgrade, rewrite] * repeats:  # by turns, so that both tools meet the same load
        with copy_of(folder) as copy:
            walls[tool].append(tool(copy).wall)
    old, new = map(median, walls.values())
    figure = f"\none {count_lines(folder)}-line pipeline, wall: {new:.2f} s against {old:.2f} s"
    return [judge(f"{figure}, {old / new:.1f} times as fast, {_load()}", old / new >= 10, "10")]


def compare_cores(project: Path, repeats: int) -> list[bool]:
    costs: dict[int, list[Cost]] = {1: [], 2: []}
    outputs, halves = set(), []
    for cores in [1, 2] * repeats:
        with copy_of(project) as copy, on_cores(cores):
            costs[cores].append(rewrite(copy, jobs=cores))
            outputs.add(
                frozenset((p.relative_to(copy), p.read_bytes()) for p in copy.rglob("*") if p.is_file())
            )
        if cores == 2:
            halves.append(_two_at_once(project) / 2)
    print(f"\n{project.name}, wall seconds")
    for cores, some in costs.items():
        walls = " ".join(f"{cost.wall:.1f}" for cost in some)
        print(f"--jobs {cores}: {walls}; {max(cost.peak_mb for cost in some):.0f} MB")
    one, two = ([cost.wall for cost in some] for some in costs.values())
    print(f"half of two separate runs at once: {' '.join(f'{wall:.1f}' for wall in halves)}")
    print(f"the machine's own limit: {_gain(one, halves)}")
    ratio, peak = mean(one) / mean(two), max(cost.peak_mb for some in costs.values() for cost in some)
    figure = f"two cores against one: {_gain(one, two)}"
    return [
        judge(f"{figure}, {_load()}", ratio >= 1.6, "1.6"),
        judge(f"peak memory of a process: {peak:.0f} MB", peak < 250, "under 250"),
        judge("the outputs", len(outputs) == 1, "identical"),
    ]


def _two_at_once(project: Path) -> float:
    """Work that shares nothing and never waits, to show what the machine allows."""
    with copy_of(project) as first, copy_of(project) as second, on_cores(2), ThreadPoolExecutor(2) as pool:
        return max(cost.wall for cost in pool.map(rewrite, [first, second]))


def _gain(slow: list[float], fast: list[float]) -> str:
    return f"{mean(slow) / mean(fast):.2f} times by means, {min(slow) / min(fast):.2f} by the best runs"


def _load() -> str:
    return f"at load {os.getloadavg()[0]:.1f}"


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
