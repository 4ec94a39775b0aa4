"""A reader becomes the dataset class of its file format."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.values import literal
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.keys import key_use
from tf1migrate.codemods.data.queues.queue_call import QueueCall, means_the_same
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import path_of
from tf1migrate.core.imports import TF, support

WHOLE_FILE = "WholeFileReader"
FIXED_LENGTH = "FixedLengthRecordReader"
NOUNS = {"TextLineReader": "line", WHOLE_FILE: "file"}
MAKERS = {
    "TFRecordReader": f"{TF}.data.TFRecordDataset",
    "TextLineReader": f"{TF}.data.TextLineDataset",
    FIXED_LENGTH: f"{support('pipelines')}.fixed_length_records",
}
_COMPRESSION = re.compile(
    r"(?:[\w.]+\.)?TFRecordOptions\((?:compression_type=)?(?:[\w.]+\.|')(GZIP|ZLIB|NONE)'?\)"
)


class Read:
    def __init__(self, traces: Traces, site: QueueCall, reader: QueueCall) -> None:
        self.site = site
        self.reader = reader
        self._traces = traces
        self.uses_key = key_use(traces, site) is not None
        if self.uses_key and reader.op != WHOLE_FILE:
            raise NeedsFallback(Fallback.READER_OBJECTS)

    @property
    def noun(self) -> str:
        return NOUNS.get(self.reader.op, "record")

    @property
    def is_plain(self) -> bool:
        """Whether the dataset class can take the list of files itself."""
        return self.site.op == ".read" and self.reader.op != WHOLE_FILE and not self._skipped()

    def dataset(self, files: str, readers: str = "") -> Chain:
        """`files` is code for a dataset of file names or, for a plain read, for a list of them."""
        count = self.site.code("num_records")
        if self.reader.op == WHOLE_FILE:
            both = f"lambda name: (name, {TF}.io.read_file(name))"
            reading = f".map({both if self.uses_key else f'{TF}.io.read_file'})"
            return Chain(files).then(reading, ".batch(1)" * bool(count))
        if self.is_plain and not readers:
            return Chain(self._of(files))
        # Headers are skipped in each file, and `read_up_to` never reads past the end of one.
        settings = self.site.edits.spelled(f"{self._of('')} {self._skipped()} {count}")
        name = "path" if "filename" in settings else "filename"
        one = self._of(name) + self._skipped() + f".batch({count})" * bool(count)
        if readers:
            return Chain(files).then(f".interleave(lambda {name}: {one}, cycle_length={readers})")
        return Chain(files).then(f".flat_map(lambda {name}: {one})")

    def _of(self, files: str) -> str:
        arguments = [files]
        if self.reader.op == FIXED_LENGTH:
            arguments.append(self._setting("record_bytes"))
            names = {
                "header_bytes": "header_bytes",
                "footer_bytes": "footer_bytes",
                "encoding": "compression_type",
            }
            arguments += [f"{new}={self._setting(old)}" for old, new in names.items() if self._setting(old)]
        elif (compression := self._compression()) != "NONE":
            arguments.append(f'compression_type="{compression}"')
        return f"{MAKERS[self.reader.op]}({', '.join(arguments)})"

    def _skipped(self) -> str:
        lines = self._setting("skip_header_lines")
        if lines and any(type(node.constant("skip_header_lines")) is not int for node in self.reader.nodes):
            lines = f"int({lines})"
        return f".skip({lines})" if self.reader.is_set("skip_header_lines", 0) else ""

    def _compression(self) -> str:
        if not self.reader.argument("options"):
            return "NONE"
        options = self.reader.required("options")
        found = set()
        for evaluation in self._traces.evaluations(options):
            steps = evaluation.binding.steps if evaluation.binding else ()
            for made in [getattr(step.statement, "value", options) for step in steps] or [options]:
                match = _COMPRESSION.fullmatch(ast.unparse(made))
                found.add(match and match[1])
        if len(found) != 1 or not (compression := found.pop()):
            raise NeedsFallback(Fallback.READER_OBJECTS)
        return compression

    def _setting(self, parameter: str) -> str:
        """Code for one of the reader's arguments that is right at the read."""
        argument = self.reader.argument(parameter)
        if argument is None:
            return ""
        if means_the_same(self.reader, self.site, argument):
            return self.reader.edits.code(argument)
        known = {repr(literal(node.arguments[parameter])) for node in self.reader.nodes}
        if len(known) > 1 or "Ellipsis" in known:
            raise NeedsFallback(Fallback.READER_OBJECTS)
        return known.pop()


def remove_reader(traces: Traces, reader: QueueCall) -> None:
    """Its reads are rewritten without it."""
    above, edits = parent(reader.call), reader.edits
    if isinstance(above, ast.Attribute):
        return
    if not isinstance(above, ast.Assign) or len(above.targets) > 1 or not path_of(above.targets[0]):
        raise NeedsFallback(Fallback.READER_OBJECTS)
    made = set(reader.nodes)
    for trace in traces.reaching(reader.call):
        for node, evaluations in trace.evaluations.items():
            for evaluation in evaluations:
                if (
                    evaluation.value in made
                    and node is not reader.call
                    and not isinstance(parent(node), ast.Attribute)
                ):
                    raise NeedsFallback(Fallback.READER_OBJECTS)
    edits.remove(above)
