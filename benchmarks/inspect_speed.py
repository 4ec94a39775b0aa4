"""Measure `tf1migrate inspect` against a Python loop over TFRecordDataset.

    python benchmarks/inspect_speed.py [--megabytes 1000] [--kind tokens] [--baseline-records N]

Both count the lengths of every feature of one generated file, and must agree. Times are CPU seconds:
the whole process for `inspect`, and only the loop, without TensorFlow's import, for the baseline.
The baseline takes minutes; with --baseline-records it reads only so many, and its time is scaled up.
Exits 1 if `inspect` takes 200 MB or more, or is less than 5 times as fast.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path

from tf1migrate.records.example import Example, Feature, encode_example
from tf1migrate.records.tfrecord import write_records

MAX_MEGABYTES = 200
MIN_SPEEDUP = 5


def tagged_sentence(rng: random.Random) -> Example:
    length = rng.randint(5, 200)
    return Example(
        {
            "id": Feature("string", (rng.randbytes(8).hex().encode(),)),
            "tokens": Feature("int64", tuple(rng.choices(range(1, 30_000), k=length))),
            "tags": Feature("int64", tuple(rng.choices(range(9), k=length))),
            "weight": Feature("float32", (rng.random(),)),
        }
    )


def captcha(rng: random.Random) -> Example:
    return Example(
        {
            "image": Feature("string", (rng.randbytes(rng.randint(2_000, 4_000)),)),
            "label": Feature("int64", tuple(rng.choices(range(36), k=rng.choice([4, 5])))),
        }
    )


def photo(rng: random.Random) -> Example:
    return Example(
        {
            "image": Feature("string", (rng.randbytes(rng.randint(50_000, 150_000)),)),
            "label": Feature("int64", (rng.randrange(1000),)),
        }
    )


KINDS = {"tokens": tagged_sentence, "captchas": captcha, "photos": photo}


def generate(path: Path, kind: str, size: int) -> int:
    rng = random.Random(0)
    pool = [encode_example(KINDS[kind](rng)) for _ in range(200)]
    framed_size = sum(len(record) + 16 for record in pool) / len(pool)
    records = round(size / framed_size)
    write_records(path, islice(cycle(pool), records))
    return records


def run_inspect(path: Path, *options: str) -> tuple[float, float, dict[str, dict[str, int]]]:
    command = [sys.executable, "-m", "tf1migrate", "inspect", "--output-format=json", *options, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    lengths = {name: feature["lengths"] for name, feature in report["features"].items()}
    return usage.ru_utime + usage.ru_stime, megabytes, lengths


def run_baseline(path: Path, records: int) -> tuple[float, dict[str, dict[str, int]]]:
    import tensorflow as tf

    lengths: dict[str, Counter[int]] = defaultdict(Counter)
    dataset = tf.data.TFRecordDataset(str(path))
    start = time.process_time()
    for record in islice(dataset, records):
        for name, feature in tf.train.Example.FromString(record.numpy()).features.feature.items():
            lengths[name][len(getattr(feature, feature.WhichOneof("kind")).value)] += 1
    seconds = time.process_time() - start
    return seconds, {name: {str(n): count for n, count in found.items()} for name, found in lengths.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--kind", choices=KINDS, default="tokens")
    parser.add_argument("--baseline-records", type=int, default=sys.maxsize)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.tfrecord")
        records = generate(path, arguments.kind, arguments.megabytes * 10**6)
        seconds, megabytes, lengths = run_inspect(path)
        sample = min(records, arguments.baseline_records)
        if sample < records:
            _, _, lengths = run_inspect(path, f"--limit={sample}")
        baseline_seconds, baseline_lengths = run_baseline(path, sample)
    baseline_seconds *= records / sample
    if lengths != baseline_lengths:
        sys.exit("inspect and the baseline disagree")
    speedup = baseline_seconds / seconds
    print(f"{arguments.megabytes} MB of {arguments.kind}, {records:,} records")
    print(f"inspect   {seconds:7.1f} CPU s, peak memory {megabytes:.0f} MB")
    print(f"baseline  {baseline_seconds:7.1f} CPU s, {speedup:.1f} times as long (read {sample:,})")
    return 0 if megabytes < MAX_MEGABYTES and speedup >= MIN_SPEEDUP else 1


if __name__ == "__main__":
    sys.exit(main())
