"""Run programs in turn in one process, and print the mean time of each. This also runs on Python 3.7."""

import io
import json
import os
import random
import runpy
import sys
import time
from contextlib import ExitStack, redirect_stdout
from statistics import mean

import tensorflow as tf


def timed(program):
    sys.path[0] = os.path.dirname(program)  # for its tf1_support
    for name in [name for name in sys.modules if name.startswith("tf1_support")]:
        del sys.modules[name]  # or its store would still hold the last run's model
    with ExitStack() as stack:
        printed = stack.enter_context(redirect_stdout(io.StringIO()))
        if not tf.executing_eagerly():
            stack.enter_context(tf.Graph().as_default())
        wall, cpu = time.perf_counter(), time.process_time()
        runpy.run_path(program, run_name="__main__")
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"wall": wall, "cpu": cpu, "printed": printed.getvalue()}


def one_round(programs):
    """In a new order each time, since a program is slowed by what the one before it leaves."""
    return {program: timed(program) for program in random.sample(programs, len(programs))}


def summary(runs):
    means = {clock: mean(run[clock] for run in runs) for clock in ("wall", "cpu")}
    return {**runs[0], **means}


count, *programs = sys.argv[1:]
warm_up, *rounds = [one_round(programs) for _ in range(1 + int(count))]
print(json.dumps([summary([timings[program] for timings in rounds]) for program in programs]))
