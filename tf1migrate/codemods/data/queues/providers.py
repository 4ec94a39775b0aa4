"""Slim's `DatasetDataProvider` and `parallel_read` become datasets of records. Slim's decoder stays."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import (
    Const,
    Node,
    Unknown,
    Value,
    leaves,
    literal,
    upstream,
)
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
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Opening
from tf1migrate.codemods.data.streams.follower import reader_class
from tf1migrate.codemods.data.streams.structures import Structure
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
    for node in site.nodes:
        _check_description(node)
    descriptions = [leaf for node in site.nodes for leaf in leaves(node.arguments["dataset"])]
    classes = [found.arguments.get("reader") if isinstance(found, Node) else None for found in descriptions]
    if (
        not all(isinstance(found, Node) for found in descriptions)
        and Fallback.INITIALIZERS not in work.fallbacks
    ):
        raise NeedsFallback(Fallback.INITIALIZERS)  # its decoder may hold a lookup table
    gets = _gets(site)
    _check_items(work, site, gets)
    description = _description(site)
    files, record = edits.new_name(statement, "filenames"), edits.new_name(statement, "record", "serialized")
    edits.put_before(statement, f"{files} = {_FILES_OF}({description}.data_sources)")
    for get in gets:
        edits.replace(get, f"{description}.decoder.decode({record}, {edits.code(get.args[0])})")
    readers = site.code("num_readers") if site.is_set("num_readers", 1) else ""
    chain = _records(site, files, _reading(work, site, classes, f"{description}.reader"), readers)
    opening = Opening(site.call, chain, Structure.SINGLE, "record", name=record)
    work.open(edits, opening, site.call)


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
    if any(not reader_class(option) and not isinstance(option, Unknown | Const) for option in options):
        raise site.blocked("reads with a class that is not one of TensorFlow's file readers")
    if None in names or not names:
        work.review(site.nodes[0].location, _UNSEEN)
    if names in ({"TFRecordReader"}, {"TextLineReader"}) and not site.argument("reader_kwargs"):
        return MAKERS[names.pop() or ""]
    arguments = ", ".join(filter(None, [given, site.code("reader_kwargs")]))
    return f"{reader_object('like')}({arguments}).records"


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


def _check_description(provider: Node) -> None:
    for dataset in leaves(provider.arguments["dataset"]):
        if isinstance(dataset, Unknown | Const):
            continue
        if not isinstance(dataset, Node) or dataset.op != SLIM_DATASET:
            raise Blocked(provider, "takes a slim dataset that cannot be followed back to where it is made")
        decoder = dataset.arguments.get("decoder")
        if not isinstance(decoder, Node) or not decoder.op.endswith(_DECODERS):
            raise Blocked(dataset, "has a decoder that is not slim's own")
        for node in upstream(decoder.inputs):
            if ".tfexample_decoder." not in node.op:
                check_captured(node)


def _gets(site: QueueCall) -> list[ast.Call]:
    """All that is done with the provider, which must be a variable of one function."""
    targets = getattr(parent(site.call), "targets", [])
    variables = Variables(site.edits.module, home_of(site.call))
    if len(targets) != 1 or len(variables.scope.bindings.get(getattr(targets[0], "id", ""), ())) != 1:
        raise site.blocked("passes its provider on")
    gets = []
    for use in variables.uses(targets[0].id):
        call = parent(parent(use) or use)
        is_get = isinstance(call, ast.Call) and ast.unparse(call.func) == f"{use.id}.get"
        if not (isinstance(call, ast.Call) and is_get and len(call.args) == 1 and not call.keywords):
            raise site.edits.blocked(use, "uses the provider other than to get items")
        gets.append(call)
    return gets


def _check_items(work: Work, site: QueueCall, gets: list[ast.Call]) -> None:
    """The provider adds the reader's key to the decoder's items."""
    keys = {node.constant("record_key", "record_key") for node in site.nodes}
    for get in gets:
        lists = [literal(value) for value in work.traces.values(get.args[0])]
        if ... in keys or not lists or not all(isinstance(items, list | tuple) and items for items in lists):
            raise site.edits.blocked(get, "gets items that are not known, and may include the reader's key")
        if any(key in items for key in keys for items in lists):
            raise site.edits.blocked(get, _KEY)
