"""Try a range of generated programs: `python -m tests.sessions.explore FOLDER FIRST LAST`."""

import argparse
import os
import sys
import traceback
from collections import Counter
from pathlib import Path

from tests.sessions.generator import generate
from tests.sessions.runner import TensorFlows, fault_of, migrate_program


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, for each seed's original and migration")
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--tf1-python", help="run the originals on this interpreter's TensorFlow 1.15")
    parser.add_argument("--no-run", action="store_true", help="only migrate, and count what is left")
    options = parser.parse_args()
    options.folder.mkdir(parents=True)
    os.environ["TF1MIGRATE_DEBUG"] = "1"

    seeds = range(options.first, options.last + 1)
    native, faults, blockers = 0, 0, {}
    with TensorFlows(options.tf1_python) as tensorflows:
        for seed in seeds:
            try:
                migration = migrate_program(options.folder.resolve() / str(seed), generate(seed)[0])
            except Exception:
                fault = f"internal error: {traceback.format_exc(-3)}"
            else:
                fault = None if options.no_run else fault_of(migration, tensorflows)
                native += migration.is_native
                if not migration.is_native:
                    blockers[seed] = _blocker(migration)
            if fault:
                faults += 1
                print(f"seed {seed}: {fault}", flush=True)
    for reason, count in Counter(blockers.values()).most_common():
        print(count, reason, [seed for seed in blockers if blockers[seed] == reason][:4])
    print(f"{len(seeds)} programs, {native} native, {faults} faults")
    return int(faults > 0)


def _blocker(migration):
    findings = sorted(migration.leftovers, key=lambda finding: finding.rule != "sessions")
    return findings[0].message.rpartition("{cause}: ")[2] if findings else "(no finding)"


if __name__ == "__main__":
    sys.exit(main())
