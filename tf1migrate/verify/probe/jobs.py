"""What one fork does: fit data to a pipeline, take its batches, run a whole program or read its results."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import json
import os
import re
import runpy
import sys
import tempfile
import traceback
from typing import Any

import tensorflow as tf
from tensorflow.python.lib.io import tf_record

from . import compat, loading, logs, reading
from .arguments import Arguments
from .draining import EagerStreams, GraphStreams, NoStream, drain, is_stream
from .fitting import DataFiles, fit
from .patching import intercept, spread
from .randomness import Randomness
from .refusals import Refusals
from .steps import Steps
from .watching import Watcher

VERSION = tf.__version__
_BUILDER_DEPTH = 3
_OUTPUT_SEARCHED_BYTES = 64 << 20


def preload() -> None:
    """Pay once, before forking, for the lazy import that TF1's AutoGraph always sets off."""
    if VERSION.startswith("1."):
        with contextlib.suppress(Exception):  # The user's own import will then show the error.
            importlib.import_module("tensorflow.contrib")


def run(job: dict[str, Any]) -> None:
    os.chdir(job["root"])
    if job["task"] == "read":
        _save(job, {"files": reading.read(job["files"], job["room"])})
        os._exit(0)
    loading.redirect_imports(job["sources"], job["root"])
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ["TMPDIR"] = tempfile.tempdir = job["temporary"]
    randomness = Randomness(job.get("quantile"), job.get("seed_shift", 0))
    randomness.install()
    refusals = Refusals(job["root"], job["writable"], os.path.join(job["output"], "refused"))
    if job["confined"]:
        refusals.install()
    if job["as_tf1"]:
        compat.alias_compat_v1(job["root"])
        compat.restore_numpy_1()
    if job["as_tf1"] or job.get("graph_mode"):
        tf.compat.v1.disable_v2_behavior()
    if job["task"] == "program":
        _run_program(job, randomness, refusals)
        return
    try:
        result = _run_pipeline(job, randomness)
    except BaseException as error:
        result = {"error": error}
    _report(job, result, randomness, refusals)
    os._exit(0)  # Threads of the pipeline may still be blocked.


def _run_pipeline(job: dict[str, Any], randomness: Randomness) -> dict[str, Any]:
    arguments, watcher = Arguments(job), Watcher()
    files = DataFiles(job["places"]) if job.get("generate") else None
    if files:
        watcher.install()
    spread()
    sys.argv = [job["file"]]
    arguments.answer_flags()
    owner, _, method = job["function"].partition(".")
    module = arguments.module = loading.load_module(os.path.abspath(job["file"]), owner)
    if files:
        files.install()
        spread()
    randomness.forget()
    watcher.forget()
    result: dict[str, Any] = {}
    try:
        value = getattr(module, owner)
        if method:
            is_bound = isinstance(vars(value).get(method), (staticmethod, classmethod))
            value = getattr(value if is_bound else arguments.call(value), method)
        for _ in range(_BUILDER_DEPTH):
            if callable(value) and not is_stream(value):
                value = arguments.call(value)
        streams = EagerStreams(value) if tf.executing_eagerly() else GraphStreams(value)
        if job["task"] == "drain":
            result = {**drain(streams, job["batches"], job["budget"]), "racing": streams.racing}
        elif files:
            result = {"generating": True}
            result = {"data": fit(streams, watcher, files), "files": files.paths + files.sought}
    except Exception as error:
        result["error"] = error
    return {**result, "arguments": arguments.used, "cases": arguments.cases}


def _run_program(job: dict[str, Any], randomness: Randomness, refusals: Refusals) -> None:
    """The interpreter exits in the ordinary way, which flushes what the program left open."""
    result: dict[str, Any] = {"record_files": []}

    def note_writer(call: dict[str, Any], proceed: Any) -> Any:
        result["record_files"].append(os.path.abspath(os.fsdecode(call["path"])))
        return proceed()

    intercept(tf_record.TFRecordWriter, "__init__", note_writer)
    steps = Steps(os.path.join(job["output"], "losses") if job.get("losses") else None)
    steps.install()
    spread()
    if job.get("logs"):
        logs.capture(job["root"], os.path.join(job["output"], "logged"))
        logs.sort_printed_arguments()
    program = os.getpid()

    def report() -> None:
        if os.getpid() == program:  # and not a process that it forked
            result.update(differentiates=steps.differentiates, restores=steps.restores)
            _report(job, result, randomness, refusals)

    atexit.register(report)
    try:
        _start(job)
    except Exception as error:
        result["error"] = error
        sys.exit(1)


def _start(job: dict[str, Any]) -> None:
    root, command = job["root"], job["command"]
    os.chdir(job["cwd"])
    os.environ["PWD"] = os.getcwd()
    if job["stdin"]:
        os.dup2(os.open(job["stdin"], os.O_RDONLY), 0)
    if command[0] == "-m":
        sys.argv = command[1:]
        sys.path[:0] = [os.getcwd(), root, loading.locate(os.path.join(root, "__init__.py"))[0]]
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        # The path is absolute, as Python itself makes it: the program may change its folder.
        script = os.path.join(root, command[0])
        sys.argv = [script, *command[1:]]
        sys.path[:0] = [os.path.dirname(script), loading.locate(script)[0], root]
        runpy.run_path(script, run_name="__main__")


def _report(job: dict[str, Any], result: dict[str, Any], randomness: Randomness, refusals: Refusals) -> None:
    if isinstance(result.get("error"), BaseException):
        refusals.note(result["error"])
        result["error"] = _describe(result["error"], job["root"])
    for name in ("stderr", "stdout") if job["confined"] else ():
        with open(os.path.join(job["output"], name), "rb") as file:
            refusals.read_output(file.read(_OUTPUT_SEARCHED_BYTES))
    result["stray"] = loading.stray_module(job["sources"], job["root"])
    result.update(shuffles=randomness.shuffles, draws=randomness.draws)
    _save(job, result)


def _save(job: dict[str, Any], result: dict[str, Any]) -> None:
    with open(os.path.join(job["output"], "result.json"), "w") as file:
        json.dump(result, file)


def _describe(error: BaseException, root: str) -> dict[str, Any]:
    """The exception in one line, with the last place in the user's code that it passed."""
    if isinstance(error, (loading.Unusable, NoStream)):
        return {"message": str(error), "unusable": isinstance(error, loading.Unusable)}
    places = [
        f"{os.path.relpath(frame.filename, root)}:{frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<") and os.path.abspath(frame.filename).startswith(root + os.sep)
    ]
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    # AutoGraph and the graph executor put a traceback of their own before the message.
    message = next((line for line in reversed(lines) if re.match(r"\w+Error: ", line)), None)
    if message is None:
        message = f"{type(error).__name__}: {_gist(lines)}"
    message = re.sub(r"\{\{\w*node [^}]*\}\} ?", "", message).replace(root + os.sep, "")[:400]
    return {"message": message + (f" (at {places[-1]})" if places else ""), "unusable": False}


def _gist(lines: list[str]) -> str:
    markers = [position for position, line in enumerate(lines) if line.startswith("[[")]
    return lines[markers[0] - 1] if markers and markers[0] else next(iter(lines), "")
