"""A reader becomes the dataset class of its file format."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.values import Node, literal, nodes_in
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.queues import READS
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.pipelines import Examples, exclude_each_other, frames_of, held_by
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables, between, home_of, path_of, shared
from tf1migrate.core.findings import Location
from tf1migrate.core.imports import TF

WHOLE_FILE = "WholeFileReader"
_CLASSES = {
    "TFRecordReader": "TFRecordDataset",
    "TextLineReader": "TextLineDataset",
    "FixedLengthRecordReader": "FixedLengthRecordDataset",
}
_COMPRESSION = re.compile(
    r"(?:[\w.]+\.)?TFRecordOptions\((?:compression_type=)?(?:[\w.]+\.|')(GZIP|ZLIB|NONE)'?\)"
)


class Read:
    def __init__(self, traces: Traces, site: QueueCall, reader: QueueCall) -> None:
        self.site = site
        self.reader = reader
        self._traces = traces
        self.uses_key = self._uses_key()

    @property
    def noun(self) -> str:
        return {"TextLineReader": "line", WHOLE_FILE: "file"}.get(self.reader.op, "record")

    @property
    def is_plain(self) -> bool:
        """Whether the dataset class can take the list of files itself."""
        return self.site.op == ".read" and self.reader.op != WHOLE_FILE and not self._skipped()

    def dataset(self, files: str, readers: int = 1) -> Chain:
        """`files` is code for a dataset of file names or, for a plain read, for a list of them."""
        count = self.site.code("num_records")
        if self.reader.op == WHOLE_FILE:
            both = f"lambda name: (name, {TF}.io.read_file(name))"
            reading = f".map({both if self.uses_key else f'{TF}.io.read_file'})"
            return Chain(files).then(reading, ".batch(1)" * bool(count))
        if self.is_plain and readers == 1:
            return Chain(self._of(files))
        # Headers are skipped in each file, and `read_up_to` never reads past the end of one.
        settings = self.site.edits.spelled(f"{self._of('')} {self._skipped()} {count}")
        name = "path" if "filename" in settings else "filename"
        one = self._of(name) + self._skipped() + f".batch({count})" * bool(count)
        if readers > 1:
            return Chain(files).then(f".interleave(lambda {name}: {one}, cycle_length={readers})")
        return Chain(files).then(f".flat_map(lambda {name}: {one})")

    def value(self) -> tuple[ast.expr, ast.expr | None]:
        """The expression that the element replaces, and the target that gets it, if the key had one."""
        call, above = self.site.call, parent(self.site.call)
        if self.uses_key:
            return call, None
        if isinstance(above, ast.Subscript):
            return above, None
        return call, _targets(call)[1]

    def _of(self, files: str) -> str:
        arguments = [files]
        if self.reader.op == "FixedLengthRecordReader":
            if self.reader.is_set("hop_bytes", 0):
                raise self.reader.blocked("reads records that overlap or have gaps (`hop_bytes`)")
            arguments.append(self._setting("record_bytes"))
            names = {
                "header_bytes": "header_bytes",
                "footer_bytes": "footer_bytes",
                "encoding": "compression_type",
            }
            arguments += [f"{new}={self._setting(old)}" for old, new in names.items() if self._setting(old)]
        elif (compression := self._compression()) != "NONE":
            arguments.append(f'compression_type="{compression}"')
        return f"{TF}.data.{_CLASSES[self.reader.op]}({', '.join(arguments)})"

    def _skipped(self) -> str:
        lines = self._setting("skip_header_lines")
        if any(isinstance(node.constant("skip_header_lines"), bool) for node in self.reader.nodes):
            lines = f"int({lines})"
        return f".skip({lines})" if self.reader.is_set("skip_header_lines", 0) else ""

    def _compression(self) -> str:
        if not self.reader.argument("options"):
            return "NONE"
        options = self.reader.required("options")
        found = set()
        for sighting in self._traces.sightings(options):
            steps = sighting.binding.steps if sighting.binding else ()
            for made in [getattr(step.statement, "value", options) for step in steps] or [options]:
                match = _COMPRESSION.fullmatch(ast.unparse(made))
                found.add(match and match[1])
        if len(found) != 1 or not (compression := found.pop()):
            raise self.reader.blocked("has options whose compression is not known")
        return compression

    def _setting(self, parameter: str) -> str:
        """Code for one of the reader's arguments that is right at the read."""
        argument = self.reader.argument(parameter)
        if argument is None:
            return ""
        if self.reader.edits is self.site.edits and means_the_same(self.reader, self.site, argument):
            return self.reader.edits.code(argument)
        known = {repr(literal(node.arguments[parameter])) for node in self.reader.nodes}
        if len(known) > 1 or "Ellipsis" in known:
            raise self.reader.blocked(
                f"sets `{parameter}` to a value that is not at hand where the files are read"
            )
        return known.pop()

    def _uses_key(self) -> bool:
        call, above = self.site.call, parent(self.site.call)
        if isinstance(above, ast.Subscript) and ast.unparse(above.slice) in ("1", "-1"):
            return False
        place = self._key_use(_targets(call)[0]) if _targets(call) else self.site.nodes[0].location
        if place and self.reader.op != WHOLE_FILE:
            raise Blocked(place, "uses the reader's key (file and position), which a dataset does not have")
        return bool(place)

    def _key_use(self, target: ast.expr) -> Location | None:
        module, nodes = self.site.edits.module, set(self.site.nodes)
        last = (path_of(target) or "").rpartition(".")[2]
        if not last:
            return module.location(target)

        def is_key(node: Node) -> bool:
            return node.arguments.get("self") in nodes and node.constant("of") == "key"

        for trace in self._traces.reaching(self.site.call):
            for node, sightings in trace.sightings.items():
                if last in (getattr(node, "id", None), getattr(node, "attr", None)):
                    for sighting in sightings:
                        if any(map(is_key, _options(nodes_in(sighting.value)))):
                            return sighting.step.location
            # An object that goes to a caller out of sight takes its key along.
            for frame in (frames_of(node)[-2:][0] for node in trace.nodes if node in nodes):
                if frame.born > trace.probes_start and any(map(is_key, held_by(frame.result))):
                    return module.location(target)
        unseen = Variables(module, home_of(target)).uses(last) if isinstance(target, ast.Name) else []
        return next(
            (module.location(use) for use in unseen if last != "_" and not self._traces.values(use)), None
        )


def _options(nodes: list[Node]) -> list[Node]:
    return [option for node in nodes for option in (_options(node.inputs) if node.op == "choice" else [node])]


def _targets(call: ast.Call) -> list[ast.expr]:
    """Of `key, value = call`."""
    above = parent(call)
    if isinstance(above, ast.Assign) and len(above.targets) == 1:
        targets: list[ast.expr] = getattr(above.targets[0], "elts", [])
        if len(targets) == 2 and not any(isinstance(target, ast.Starred) for target in targets):
            return targets
    return []


def means_the_same(here: QueueCall, there: QueueCall, *expressions: ast.expr) -> bool:
    """Whether some arguments of one call can be evaluated at a later call instead."""
    home, statement, end = home_of(here.call), statement_of(here.call), statement_of(there.call)
    if home is not home_of(there.call):
        return all(isinstance(expression, ast.Constant) for expression in expressions)
    variables = Variables(here.edits.module, home)
    return not shared(variables.reads(*expressions), variables.written(*between(statement, end)))


def check_reader(examples: Examples, reader: Node) -> None:
    """A reader that serves two queues carries its open file from one to the other."""
    reads = examples.consumers.get(reader, [])
    for number, node in enumerate(reads):
        if node.op not in READS:
            raise Blocked(node, "uses the reader other than to read")
        for other in reads[:number]:
            if other.arguments.get("queue") is not node.arguments.get("queue") and not exclude_each_other(
                other, node
            ):
                raise Blocked(node, "reads a second queue with the same reader")
    for escape in examples.trace.escapes:
        if reader in escape.nodes:
            raise Blocked(escape.step, "hands the reader to code that cannot be followed")


def remove_reader(traces: Traces, reader: QueueCall) -> None:
    """Its reads are rewritten without it."""
    above, edits = parent(reader.call), reader.edits
    if isinstance(above, ast.Attribute):
        return
    if not isinstance(above, ast.Assign) or len(above.targets) > 1 or not path_of(above.targets[0]):
        raise reader.blocked("makes a reader that is passed on")
    made = set(reader.nodes)
    for trace in traces.reaching(reader.call):
        for node, sightings in trace.sightings.items():
            for sighting in sightings:
                if (
                    sighting.value in made
                    and node is not reader.call
                    and not isinstance(parent(node), ast.Attribute)
                ):
                    raise Blocked(sighting.step, "passes the reader on")
    edits.remove(above)
