"""Seeded random files, written by TensorFlow: the counts are right, and the printed code reads them."""

import json
import random
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from click.testing import CliRunner

from tf1migrate.cli import main
from tf1migrate.records.example import Example, Feature, decode_example, encode_example
from tf1migrate.records.tfrecord import read_records, write_records

NAMES = [
    "label",
    "image/encoded",
    "标签",
    "a b",
    "it's",
    'say "hi"',
    "\\",
    "x\ny",
    "\x1b[0m",
    "'\"]) #",
    "{0}",
]
POOLS = {
    "int64": [0, -1, -100, 1, 127, 128, 300, 2**40, -(2**63), 2**63 - 1],
    "float32": [0.0, -1.0, -1e9, 0.5, 3.25, float("inf")],
    "string": [b"", b"<pad>", b"a", b"\xff\x00", b"word" * 40],
}
LISTS = {"int64": "int64_list", "float32": "float_list", "string": "bytes_list"}


def random_examples(rng):
    def maker(is_list):
        dtype = rng.choice(list(POOLS))
        pool = rng.sample(POOLS[dtype], rng.randint(1, len(POOLS[dtype])))
        sizes = rng.choice([[1], [3], [4, 5], [0, 1], [0], range(9)])
        steps = rng.choice([[2], [0, 1], range(1, 6)])

        def feature():
            size = rng.choice(sizes)
            if not size and rng.random() < 0.2:
                return Feature(None)
            return Feature(dtype, tuple(rng.choices(pool, k=size)))

        return (lambda: [feature() for _ in range(rng.choice(steps))]) if is_list else feature

    def schema(size, is_list):
        return [(name, rng.choice([1, 1, 0.7]), maker(is_list)) for name in rng.sample(NAMES, size)]

    lists = schema(rng.choice([0, 0, 1, 3]), True)
    plain = schema(rng.randint(0 if lists else 1, 4), False)
    return [
        Example(
            *({name: make() for name, share, make in part if rng.random() < share} for part in (plain, lists))
        )
        for _ in range(rng.choice([6, 40, 130]))
    ]


def as_proto(example):
    def fill(message, feature):
        if feature.dtype:
            getattr(message, LISTS[feature.dtype]).SetInParent()
            getattr(message, LISTS[feature.dtype]).value.extend(feature.values)

    proto = tf.train.SequenceExample()
    for name, feature in example.features.items():
        fill(proto.context.feature[name], feature)
    for name, steps in example.feature_lists.items():
        feature_list = proto.feature_lists.feature_list[name]
        for step in steps:
            fill(feature_list.feature.add(), step)
    return proto


def inspect(*paths):
    result = CliRunner().invoke(main, ["inspect", "--output-format=json", *map(str, paths)])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def rows(dataset):
    return list(dataset.unbatch().as_numpy_iterator())


@pytest.mark.parametrize("seed", range(40))
def test_the_printed_code_reads_the_files_it_was_made_from(seed, tmp_path):
    rng = random.Random(seed)
    examples = random_examples(rng)
    compressions = (
        sorted(rng.choices(["", "GZIP", "ZLIB"], k=2)) if seed % 3 == 0 else [""] * rng.choice([1, 6])
    )
    paths = [tmp_path / f"it's [part]-{number}.tfrecord" for number in range(len(compressions))]
    for path, compression, part in zip(
        paths, compressions, np.array_split(examples, len(paths)), strict=True
    ):
        with tf.io.TFRecordWriter(str(path), compression) as writer:
            for example in part:
                writer.write(as_proto(example).SerializeToString())
    assert [decode_example(record) for path in paths for record in read_records(path)] == examples

    report = inspect(*paths)
    assert report["records"] == len(examples)
    assert len(report["features"]) == sum(
        len({name for example in examples for name in getattr(example, part)})
        for part in ("features", "feature_lists")
    )
    program = {}
    exec(report["code"], program)
    padded = rows(program["dataset"])
    fixed = rows(program["fixed_size"]) if "fixed_size" in program else []
    assert len(padded) == len(examples)

    for key, found in report["features"].items():
        is_list = found["kind"] == "feature_list"
        written = [(e.feature_lists if is_list else e.features).get(found["name"]) for e in examples]
        lengths = [0 if item is None else len(item if is_list else item.values) for item in written]
        present = Counter(str(n) for n, item in zip(lengths, written, strict=True) if item is not None)
        assert (found["lengths"], found["missing"]) == (present, written.count(None))
        if found["dtype"] is None:
            continue
        pad = {"-inf": -np.inf}.get(found["pad_value"], found["pad_value"])
        pad = pad.encode() if isinstance(pad, str) else pad
        if pad is None:
            continue
        values = [
            [v for step in (item if is_list else [item]) for v in step.values] if item else []
            for item in written
        ]
        for result in filter(None, [padded, [row for row, _ in fixed]]):
            assert [[v for v in np.ravel(np.array(row[key], object)) if v != pad] for row in result] == values
        if fixed and key in fixed[0][1]:
            assert [counts[key] for _, counts in fixed] == lengths

    if fixed:
        assert all(
            None not in spec.shape[1:].as_list() for spec in program["fixed_size"].element_spec[0].values()
        )
        assert 0 < len(rows(program["one_length"])) <= len(examples)


def test_the_filter_keeps_the_commonest_length(tmp_path):
    examples = [Example({"label": Feature("int64", (7,) * length)}) for length in (5, 4, 4, 5, 4)]
    write_records(tmp_path / "a", map(encode_example, examples))
    program = {}
    exec(inspect(tmp_path / "a")["code"], program)
    assert [row["label"].tolist() for row in rows(program["one_length"])] == [[7] * 4] * 3


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_tensorflow_reads_what_we_write(compression, tmp_path):
    examples = [example for seed in range(8) for example in random_examples(random.Random(seed))]
    write_records(tmp_path / "a", map(encode_example, examples), compression)
    records = tf.data.TFRecordDataset(str(tmp_path / "a"), compression).as_numpy_iterator()
    assert list(map(tf.train.SequenceExample.FromString, records)) == list(map(as_proto, examples))


@pytest.mark.parametrize("copies", [1, 100])
def test_unusual_encodings_count_as_protobuf_reads_them(copies, tmp_path):
    def field(tag, content):
        return bytes([tag, len(content)]) + content

    def entry(*parts):
        return field(0x0A, field(0x0A, b"".join(parts)))

    unpacked_ints = entry(field(0x0A, b"i"), field(0x12, field(0x1A, b"\x08\x01\x08\xac\x02\x0a\x01\x05")))
    value_before_key = entry(field(0x12, field(0x12, b"\x0d\0\0\x80\x3f" * 2)), field(0x0A, b"f"))
    repeated_name = b"".join(encode_example(Example({"r": Feature("int64", (1,) * n)})) for n in (9, 4))
    record = unpacked_ints + value_before_key + repeated_name
    assert as_proto(decode_example(record)) == tf.train.SequenceExample.FromString(record)
    write_records(tmp_path / "a", [record] * copies)
    lengths = {name: found["lengths"] for name, found in inspect(tmp_path / "a")["features"].items()}
    assert lengths == {"i": {"3": copies}, "f": {"2": copies}, "r": {"4": copies}}


def test_the_code_reads_examples_with_unknown_fields(tmp_path):
    example = encode_example(Example({"label": Feature("int64", (7, 8))}))
    write_records(tmp_path / "a", [b"\x18\x05" + example, example + b"\x3a\x02hi"])
    program = {}
    exec(inspect(tmp_path / "a")["code"], program)
    assert [record["label"].numpy().tolist() for record in program["records"]] == [[7, 8]] * 2


@pytest.mark.parametrize("depth", range(5), ids=["Example", "Features", "entry", "Feature", "list"])
def test_an_unknown_field_is_taken_just_where_tensorflow_takes_it(depth, tmp_path):
    def field(number, content, inner_depth):
        content += b"\x38\x05" * (inner_depth == depth)
        return bytes([number << 3 | 2, len(content)]) + content

    entry = b"\x0a\x01x" + field(2, field(3, b"\x0a\x01\x07", 4), 3)
    record = field(1, field(1, entry, 2), 1) + b"\x38\x05" * (depth == 0)
    try:
        parsed = tf.io.parse_single_example(record, {"x": tf.io.VarLenFeature(tf.int64)})
        is_taken = parsed["x"].values.numpy().tolist() == [7]
    except tf.errors.InvalidArgumentError:
        is_taken = False
    write_records(tmp_path / "a", [record])
    assert ("x" in inspect(tmp_path / "a")["features"]) == is_taken
