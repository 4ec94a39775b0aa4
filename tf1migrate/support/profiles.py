"""Profiles of single steps, by `tf.profiler`: for TensorBoard's Profile page, or as a Chrome trace."""

from __future__ import annotations

import glob
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable

import tensorflow as tf
from google.protobuf import empty_pb2, unknown_fields

__all__ = ["Options", "Profile", "Timeline", "profiled"]


class Options:
    NO_TRACE, SOFTWARE_TRACE, HARDWARE_TRACE, FULL_TRACE = range(4)

    def __init__(self, *, trace_level: Any = NO_TRACE) -> None:
        self.trace_level = getattr(self, trace_level) if isinstance(trace_level, str) else trace_level


class Profile:
    """Of the last step that it was given to."""

    def __init__(self) -> None:
        self.step_stats = b""  # an XSpace

    def write(self, logdir: str, tag: str) -> None:
        folder = os.path.join(logdir, "plugins", "profile", tag.replace("/", "_"))
        if self.step_stats:
            tf.io.gfile.makedirs(folder)
            with tf.io.gfile.GFile(os.path.join(folder, "localhost.xplane.pb"), "wb") as file:
                file.write(self.step_stats)


def profiled(
    step: Callable[..., Any], options: Options | None, profile: Profile | None
) -> Callable[..., Any]:
    if options is None or profile is None or not options.trace_level:
        return step

    def call(**given: Any) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            with tf.profiler.experimental.Profile(folder):
                results = step(**given)
            found = glob.glob(os.path.join(glob.escape(folder), "**", "*.xplane.pb"), recursive=True)
            profile.step_stats = Path(found[0]).read_bytes() if found else b""
        return results

    return call


class Timeline:
    def __init__(self, step_stats: bytes) -> None:
        self._space = step_stats

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """Only times: TensorBoard's Profile page shows memory."""
        planes = map(_fields, _fields(self._space)[1])
        return json.dumps({"traceEvents": [e for n, plane in enumerate(planes) for e in _events(plane, n)]})


def _events(plane: dict[int, list[Any]], device: int) -> Iterator[dict[str, Any]]:
    """The numbers are those of the fields in TensorFlow's xplane.proto, which has no public class."""
    kinds = (_fields(_fields(entry)[2][0]) for entry in plane[4])
    names = {sum(kind[1]): b"".join(kind[2]).decode(errors="replace") for kind in kinds}
    yield {"name": "process_name", "ph": "M", "pid": device, "args": {"name": b"".join(plane[2]).decode()}}
    for thread, line in enumerate(map(_fields, plane[3])):
        for event in map(_fields, line[4]):
            start, length = sum(line[3]) / 1e3 + sum(event[2]) / 1e6, sum(event[3]) / 1e6  # microseconds
            name = names.get(sum(event[1]), "")
            yield {"name": name, "ph": "X", "pid": device, "tid": thread, "ts": start, "dur": length}


def _fields(message: bytes) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        found[field.field_number].append(field.data)
    return found
