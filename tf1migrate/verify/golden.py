"""The baseline's recordings, and the golden file that keeps them: gzipped JSON, which holds no code."""

from __future__ import annotations

import ast
import base64
import dataclasses
import gzip
import json
import re
import tempfile
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from tf1migrate.verify.arrays import decode_batch
from tf1migrate.verify.behaviour import Behaviour
from tf1migrate.verify.commands import Command
from tf1migrate.verify.outcome import Baseline, VerifyError
from tf1migrate.verify.pipelines import PipelineRecording
from tf1migrate.verify.preparation import Prepared
from tf1migrate.verify.programs import ProgramRecording
from tf1migrate.verify.results import KINDS, Content
from tf1migrate.verify.streams import Pass

FORMAT = "tf1migrate-golden"
VERSION = 2
MAX_BYTES = 1 << 30


@dataclass
class Golden:
    baseline: Baseline
    sources: str  # the digest of the original's code
    data: str  # the fingerprint of the --data files, which are not stored
    pipelines: list[PipelineRecording] = field(default_factory=list)
    programs: list[ProgramRecording] = field(default_factory=list)
    prepared: Prepared = field(default_factory=Prepared)


def save(golden: Golden, path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, **dataclasses.asdict(golden)}
    text = json.dumps(document, default=_base64).encode()
    if len(text) > MAX_BYTES:
        raise VerifyError(
            f"{path} would hold more than the limit of 1 GiB; record fewer --batches, or keep in the"
            " project what --prepare makes"
        )
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(gzip.compress(text, compresslevel=6, mtime=0))
            draft.replace(path)
    except OSError as error:
        raise VerifyError(f"cannot write {path}: {error.strerror}") from None


def load(path: Path) -> Golden:
    try:
        with gzip.open(path) as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise VerifyError(f"{path} holds more than the limit of 1 GiB")
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise ValueError
        if document["version"] not in (1, VERSION):
            raise VerifyError(
                f"{path} has format version {document['version']}; upgrade tf1migrate to read it"
            )
        if document["version"] == 1:
            _upgrade(document)
        return Golden(
            Baseline(**document["baseline"]),
            document["sources"],
            document["data"],
            [_pipeline(stored) for stored in document["pipelines"]],
            [_program(stored) for stored in document["programs"]],
            _prepared(document["prepared"]),
        )
    except (gzip.BadGzipFile, zlib.error, EOFError, RecursionError, re.error, *_MALFORMED):
        raise VerifyError(f"{path} is not a golden file of tf1migrate, or is damaged") from None


_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, OverflowError)


def _upgrade(document: dict[str, Any]) -> None:
    """Format 1 has no preparation, and of a program only its stdout and its records."""
    document["prepared"] = dataclasses.asdict(Prepared())
    for program in document["programs"]:
        program.update(command={"words": program["command"]}, has_logs=False)


def _base64(content: bytes | Path) -> str:
    return base64.b64encode(content if isinstance(content, bytes) else content.read_bytes()).decode()


def _prepared(stored: dict[str, Any]) -> Prepared:
    return Prepared(
        list(map(str, stored["commands"])),
        str(stored["root"]),
        {_inside(name): _bytes(text) for name, text in stored["files"].items()},
        list(map(_inside, stored["folders"])),
        list(map(_inside, stored["removed"])),
    )


def _pipeline(stored: dict[str, Any]) -> PipelineRecording:
    recording = PipelineRecording(**stored)
    recording.file = _inside(recording.file)
    recording.files = {_inside(name): _bytes(text) for name, text in stored["files"].items()}
    recording.passes = [Pass(**one) for one in stored["passes"]]
    for text in recording.arguments.values():
        ast.literal_eval(text)
    for one in recording.passes:
        for batch in one.batches:
            decode_batch(batch)
    if any(name.endswith(".py") for name in recording.files):
        raise ValueError
    return recording


def _program(stored: dict[str, Any]) -> ProgramRecording:
    recording = ProgramRecording(**stored)
    recording.command = Command(**stored["command"])
    _inside(recording.command.words[0])
    _inside(f"{recording.command.cwd}/script")
    re.compile(recording.skip_lines or "")
    if behaviour := stored["behaviour"]:
        recording.behaviour = Behaviour(
            int(behaviour["status"]),
            str(behaviour["printed"]),
            {name: list(map(_bytes, texts)) for name, texts in behaviour["records"].items()},
            logged=str(behaviour.get("logged", "")),
            files={name: _content(one) for name, one in behaviour.get("files", {}).items()},
            losses=list(map(float, behaviour.get("losses", []))),
            started=datetime.fromtimestamp(behaviour.get("started", 0)).timestamp(),
        )
    return recording


def _content(stored: dict[str, Any]) -> Content:
    content = Content(stored["kind"], str(stored["text"]), stored["arrays"])
    decode_batch({place: array for place, array in content.arrays.items() if array["data"] is not None})
    keys = {"dtype", "shape", "data", "finite"}
    if content.kind not in KINDS or any(array.keys() != keys for array in content.arrays.values()):
        raise ValueError
    return content


def _bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError
    return name
