"""Slim's `DatasetDataProvider` and `parallel_read` become datasets of records. Slim's decoder stays."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import (
    Class,
    Const,
    Function,
    Instance,
    Node,
    Unknown,
    Value,
    held_by,
    leaves,
    literal,
    upstream,
)
from tf1migrate.analysis.origins import call_of, called_word
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.queues import SLIM_DATASET
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.iterators import check_captured
from tf1migrate.codemods.data.queues.keys import key_use, opening_of
from tf1migrate.codemods.data.queues.producers import shuffle_step
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.reader_objects import reader_object
from tf1migrate.codemods.data.queues.readers import MAKERS
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.captures import state_of
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Opening
from tf1migrate.codemods.data.streams.follower import reader_class
from tf1migrate.codemods.data.streams.structures import Element, Structure
from tf1migrate.codemods.data.streams.variables import (
    Variables,
    following,
    home_of,
    is_unconditional,
    path_of,
    shared,
)
from tf1migrate.core.imports import TF, stand_in

_FILES_OF = f"{stand_in('tf_slim')}.parallel_reader.get_data_files"
_DECODERS = ("TFExampleDecoder", "TFSequenceExampleDecoder")
_KEY = "uses the key (file and position) of a record that slim reads"
_UNSEEN = (
    "the reader's class comes from code out of sight, so its dataset is chosen when the program runs; check "
    "that it is TFRecordReader, TextLineReader, FixedLengthRecordReader or WholeFileReader; others raise"
)
_DEFAULT_READERS = "4"
_DEFAULT_CAPACITY = "256"


def rewrite_provider(work: Work, site: QueueCall) -> None:
    edits, statement = site.edits, statement_of(site.call)
    has_own_decoder = True in [_has_own_decoder(node) for node in site.nodes]
    descriptions = [leaf for node in site.nodes for leaf in leaves(node.arguments["dataset"])]
    classes = [_reader_of(found) if isinstance(found, Node) else None for found in descriptions]
    is_seen = all(isinstance(found, Node) for found in descriptions) and not has_own_decoder
    if not is_seen and Fallback.INITIALIZERS not in work.fallbacks:
        raise NeedsFallback(Fallback.INITIALIZERS)  # its decoder may hold a lookup table
    gets = _gets(site)
    keys = {node.constant("record_key", "record_key") for node in site.nodes}
    is_plain = not has_own_decoder and gets and all(_lists_its_items(work, get, keys) for get in gets)
    if not is_plain:
        _check_key(work, site, keys)
    description = _description(site)
    files, record = edits.new_name(statement, "filenames"), edits.new_name(statement, "record", "serialized")
    edits.put_before(statement, f"{files} = {_FILES_OF}({description}.data_sources)")
    readers = site.code("num_readers") if site.is_set("num_readers", 1) else ""
    chain = _records(site, files, _reading(work, site, classes, f"{description}.reader"), readers)
    if not is_plain:  # the provider stays an object
        provider = Element.packed([f"{reader_object('Provider')}({description}, {record})"])
        chain = chain.then(f".map(lambda {record}: {provider.code})")
        work.open(edits, Opening(site.call, chain, Structure.PACKED, "record"), site.call)
        return
    for get in gets:
        edits.replace(get, f"{description}.decoder.decode({record}, {edits.code(get.args[0])})")
    work.open(edits, Opening(site.call, chain, Structure.SINGLE, "record", name=record), site.call)


def rewrite_parallel_read(work: Work, site: QueueCall) -> None:
    edits, statement = site.edits, statement_of(site.call)
    if place := key_use(work.traces, site):
        raise Blocked(place, _KEY)
    if not is_unconditional(site.call):
        raise site.blocked("reads its records inside a larger expression")
    files = edits.new_name(statement, "filenames")
    edits.put_before(statement, f"{files} = {_FILES_OF}({site.code('data_sources')})")
    classes = [node.arguments.get("reader_class") for node in site.nodes]
    reading = _reading(work, site, classes, site.code("reader_class"))
    chain = _records(site, files, reading, site.code("num_readers") or _DEFAULT_READERS)
    work.open(edits, opening_of(site.call, chain, "record", has_keys=False), site.call)


def _reading(work: Work, site: QueueCall, classes: list[Value | None], given: str) -> str:
    """Code for a function from a file's name to its records. `given` is code for the reader's class."""
    options = [leaf for value in classes for leaf in leaves(value or Unknown())]
    names = {reader_class(option) for option in options}
    others = [option for option in options if not reader_class(option) and not _only_dequeues(option)]
    if not all(isinstance(option, Unknown | Const) for option in others):
        raise site.blocked("reads with a class that is not one of TensorFlow's file readers")
    if others or not names:
        work.review(site.nodes[0].location, _UNSEEN)
    if names in ({"TFRecordReader"}, {"TextLineReader"}) and not site.argument("reader_kwargs"):
        return MAKERS[names.pop() or ""]
    arguments = ", ".join(filter(None, [given, site.code("reader_kwargs")]))
    return f"{reader_object('like')}({arguments}).records"


def _reader_of(description: Node) -> Value | None:
    """Its reader's class, or for one of the program's own, what that makes."""
    made = description.facts.get("reader")
    return made if made and _only_dequeues(made) else description.arguments.get("reader")


def _only_dequeues(reader: Value) -> bool:
    """Whether it is a reader of the program's own, whose records are the items of its queue."""
    cls = reader.of if isinstance(reader, Instance) else reader
    method = cls.body.slots["read"].value if isinstance(cls, Class) and "read" in cls.body.slots else None
    if not isinstance(method, Function) or not method.node.args.args:
        return False
    queue = method.node.args.args[-1].arg
    calls = [node for node in ast.walk(method.node) if isinstance(node, ast.Call)]
    is_plain = [*map(ast.unparse, calls)] == [f"{queue}.dequeue()"] and is_unconditional(calls[0])
    return is_plain and len(Variables(method.outer.module, method.node).uses(queue)) == 1


def _records(site: QueueCall, files: str, reading: str, readers: str) -> Chain:
    capacity = next(filter(site.argument, ("common_queue_capacity", "capacity")), None)
    return Chain(f"{TF}.data.Dataset.from_tensor_slices({files})").then(
        f"{shuffle_step(site, f'len({files})')}.repeat({site.code('num_epochs')})",
        f".interleave({reading}, cycle_length={readers})" if readers else f".flat_map({reading})",
        shuffle_step(site, site.whole_number(capacity) if capacity else _DEFAULT_CAPACITY),
    )


def _description(site: QueueCall) -> str:
    """Code for the slim `Dataset` that is right wherever an item is decoded."""
    given, statement = site.required("dataset"), statement_of(site.call)
    path, variables = path_of(given), Variables(site.edits.module, home_of(given))
    if path and not shared([path], variables.written(statement, *following(statement))):
        return path
    name = site.edits.new_name(statement, "source")
    site.edits.put_before(statement, f"{name} = {site.edits.code(given)}")
    return name


def _has_own_decoder(provider: Node) -> bool:
    """Raises `Blocked` for a description that a dataset cannot follow."""
    found = False
    for dataset in leaves(provider.arguments["dataset"]):
        if isinstance(dataset, Unknown | Const):
            continue
        if not isinstance(dataset, Node) or dataset.op != SLIM_DATASET:
            raise Blocked(provider, "takes a slim dataset that cannot be followed back to where it is made")
        decoder = dataset.arguments.get("decoder")
        found |= not isinstance(decoder, Node) or not decoder.op.endswith(_DECODERS)
        for node in upstream(held_by(decoder)):
            if ".tfexample_decoder." not in node.op:
                check_captured(node)
    pending = list(provider.step.calls)
    for frame in pending:
        pending += (inner for step in frame.steps for inner in step.calls)
        for node in (node for step in frame.steps for node in step.nodes if node.time > provider.time):
            if state := state_of(node):
                raise Blocked(node, f"makes {state}, which a map function cannot do")
    return found


def _gets(site: QueueCall) -> list[ast.Call]:
    """Empty, unless the provider is a variable of one function, which does nothing with it but get items."""
    targets = getattr(parent(site.call), "targets", [])
    variables = Variables(site.edits.module, home_of(site.call))
    if len(targets) != 1 or len(variables.scope.bindings.get(getattr(targets[0], "id", ""), ())) != 1:
        return []
    uses = variables.uses(targets[0].id)
    calls = [call_of(method) for use in uses if isinstance(method := parent(use), ast.Attribute)]
    gets = [call for call in calls if call and called_word(call) == "get" and len(call.args) == 1]
    return gets if len(gets) == len(uses) else []


def _lists_its_items(work: Work, get: ast.Call, keys: set[object]) -> bool:
    lists = [literal(value) for value in work.traces.values(get.args[0])]
    are_known = lists and all(isinstance(items, list | tuple) and items for items in lists)
    return bool(are_known) and ... not in keys and not any(key in items for key in keys for items in lists)


def _check_key(work: Work, site: QueueCall, keys: set[object]) -> None:
    """The provider adds the reader's key to the decoder's items. Code can name it, or ask for the list."""
    if ... in keys:
        raise site.blocked(_KEY)
    for trace in work.traces.reaching(site.call):
        for module in dict.fromkeys(frame.module for frame in trace.frames):
            for node in module.nodes:
                if (
                    isinstance(node, ast.Constant)
                    and node.value in keys
                    and node is not site.argument("record_key")
                ):
                    raise Blocked(module.location(node), _KEY)
        for node in trace.nodes:
            if node.op == ".list_items" and node.inputs[0] in site.nodes:
                raise Blocked(node, _KEY)
