"""Slim's `DatasetDataProvider` and `parallel_read` become datasets of records. Slim's decoder stays."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import (
    Node,
    Unknown,
    Value,
    leaves,
    literal,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.queues import SLIM_DATASET
from tf1migrate.codemods.blocked import Blocked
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
_DEFAULT_READERS = "4"
_DEFAULT_CAPACITY = "256"


def rewrite_provider(work: Work, site: QueueCall) -> None:
    edits, statement = site.edits, statement_of(site.call)
    for node in site.nodes:
        _check_description(node)
    readers = [d.arguments.get("reader") for node in site.nodes for d in nodes_in(node.arguments["dataset"])]
    gets = _gets(site)
    _check_items(work, site, gets)
    description = _description(site)
    files, record = edits.new_name(statement, "filenames"), edits.new_name(statement, "record", "serialized")
    edits.put_before(statement, f"{files} = {_FILES_OF}({description}.data_sources)")
    for get in gets:
        edits.replace(get, f"{description}.decoder.decode({record}, {edits.code(get.args[0])})")
    chain = _records(site, files, readers, site.code("num_readers") if site.is_set("num_readers", 1) else "")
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
    readers = [node.arguments.get("reader_class") for node in site.nodes]
    chain = _records(site, files, readers, site.code("num_readers") or _DEFAULT_READERS)
    work.open(edits, opening_of(site.call, chain, "record", has_keys=False), site.call)


def _records(site: QueueCall, files: str, classes: list[Value | None], readers: str) -> Chain:
    names = {reader_class(leaf) for given in classes for leaf in leaves(given or Unknown())}
    if len(names) > 1 or (name := names.pop()) is None:
        raise site.blocked("reads with a class that is not known to be one of TensorFlow's readers")
    reading = f"{reader_object(name)}().records"
    if site.argument("reader_kwargs"):
        reading = f"{reader_object(name)}(**({site.code('reader_kwargs')} or {{}})).records"
    elif name in ("TFRecordReader", "TextLineReader"):
        reading = MAKERS[name]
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
