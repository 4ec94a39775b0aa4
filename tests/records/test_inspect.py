import gzip
import json
import random
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tf1migrate.cli import main
from tf1migrate.records import survey, tfrecord
from tf1migrate.records.example import Example, Feature, encode_example
from tf1migrate.records.tfrecord import write_records


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ints(*values):
    return Feature("int64", values)


def record(**features):
    return encode_example(Example(features))


def write(name, records, compression=""):
    write_records(Path(name), records, compression)
    return Path(name)


def labels(*lengths):
    return [record(label=ints(*range(1, length + 1))) for length in lengths]


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *arguments], catch_exceptions=False)


def report(*arguments):
    return json.loads(inspect("--output-format", "json", *arguments).stdout)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_counts_lengths(compression):
    write("a", [*labels(4, 5, 4), record()], compression)
    found = report("a")
    assert (found["records"], found["files"][0]["compression"]) == (4, compression or None)
    label = found["features"]["label"]
    assert (label["dtype"], label["lengths"], label["missing"]) == ("int64", {"4": 2, "5": 1}, 1)


def test_text_gives_percentiles_and_the_place_of_rare_lengths():
    write("a", labels(*[4] * 150))
    write("b", labels(*[5] * 48, 9, 5))
    result = inspect("a", "b")
    assert result.exit_code == 0
    assert result.stdout.startswith("200 Example records in 2 files (uncompressed)\n")
    assert "length: min 4, median 4, 99th percentile 5, max 9" in result.stdout
    assert "rare length 9: record 48 of b\n" in result.stdout
    assert "rare length 5" not in result.stdout


def test_a_wide_histogram_is_binned_and_loses_no_record():
    write("a", labels(*range(200), 5000))
    rows = [line.split() for line in inspect("a").stdout.splitlines() if " | " in line]
    assert len(rows) == 12
    assert sum(int(row[-2]) for row in rows) == 201
    assert rows[-1][0] == "199-5000"


@pytest.mark.parametrize(
    ("feature", "pad"),
    [
        (ints(1, 128, 256, 2**40), 0),
        (ints(0, -2, -129), -1),
        (ints(0, -1), -100),
        (ints(0, -1, -100, -(2**31), -(2**63)), None),
        (Feature("float32", (-0.0, 1.0)), -1.0),
        (Feature("float32", (0.0, -1.0, -1e9)), "-inf"),
        (Feature("string", (b"a",)), ""),
        (Feature("string", (b"", b"<pad>x", b"<paD>")), "<pad>"),
        (Feature("string", (b"", b"<pad>")), "[PAD]"),
    ],
)
def test_the_pad_value_does_not_occur(feature, pad):
    write("a", [record(x=feature, other=ints(0, -1))])
    assert report("a")["features"]["x"]["pad_value"] == pad


def test_globs_shards_and_limit():
    for number in range(6):
        write(f"train-{number:05}-of-00006", labels(1, 2, 3))
    assert report("train-*", "train-00000-of-00006")["records"] == 18
    assert 'sorted(glob.glob("train-*-of-00006"))' in report("train-*")["code"]
    assert "glob" not in report("train-0000[0-4]*")["code"]
    assert [report("--limit", limit, "train-*")["limited"] for limit in ("3", "4", "18")] == [
        True,
        True,
        False,
    ]
    assert report("--limit", "4", "train-*")["features"]["label"]["lengths"] == {"1": 2, "2": 1, "3": 1}


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (lambda data, at: data[: at + 5], "truncated"),
        (lambda data, at: data[: at + 20], "truncated"),
        (lambda data, at: data[:at] + b"\xff" + data[at + 1 :], "corrupt"),
        (lambda data, at: data[: at + 15] + b"\xff" + data[at + 16 :], "corrupt"),
    ],
)
def test_damage_is_located_and_stops_no_other_file(damage, kind, compress, monkeypatch):
    monkeypatch.setattr(tfrecord, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(tfrecord, "_READ_BYTES", 50)
    data = write("good", labels(*[3] * 10)).read_bytes()
    offset = len(data) // 10 * 7
    Path("bad").write_bytes(compress(damage(data, offset)))
    result = inspect("bad", "good")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"bad: record 7 at byte offset {offset}: {kind}")
    assert result.stdout.startswith("17 Example records")
    assert inspect("--limit", "7", "bad").exit_code == 0


@pytest.mark.parametrize(
    ("damage", "kind"),
    [(lambda data: data[:-4], "truncated"), (lambda data: data[:-8] + bytes(8), "corrupt")],
)
def test_records_before_a_damaged_gzip_trailer_count(damage, kind):
    path = write("a", labels(1, 2, 3), "GZIP")
    path.write_bytes(damage(path.read_bytes()))
    error = report("a")["files"][0]["error"]
    assert (error["kind"], error["record"]) == (kind, 3)


def test_joined_gzip_files_are_read_whole():
    path = write("a", labels(1, 2), "GZIP")
    path.write_bytes(path.read_bytes() * 2)
    assert report("a")["records"] == 4


def test_a_plain_length_that_looks_like_gzip():
    overhead = len(record(x=Feature("string", (bytes(30_000),)))) - 30_000
    path = write("a", [record(x=Feature("string", (bytes(0x8B1F - overhead),)))])
    assert path.read_bytes().startswith(b"\x1f\x8b")
    assert report("a")["records"] == 1


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_record_larger_than_a_block(compression):
    write("a", [record(x=Feature("string", (bytes(size),))) for size in (1, 3_000_000, 2)], compression)
    assert report("a")["features"]["x"]["string_bytes"] == [1, 3_000_000]


@pytest.mark.parametrize(
    "content", [b"id,label\n1,cat\n", b"hi", b"x^2 + 1 = 0\n", gzip.compress(b"text" * 9, mtime=0)]
)
def test_another_kind_of_file_is_named_as_such(content):
    Path("a").write_bytes(content)
    result = inspect("a")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("a: not a TFRecord file")


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_no_records_is_no_error(compression):
    write("a", [], compression)
    result = inspect("a")
    assert (result.exit_code, result.stdout[:14]) == (0, "0 records in a")


@pytest.mark.parametrize("before", [1, 3, 200])
@pytest.mark.parametrize(
    "foreign",
    [
        b"plain text",
        record(label=ints(1))[:-1],
        record(label=ints(1))[:-1] + b"\x80",
        record(label=ints(1)).replace(b"label", b"lab\xffl"),
        b"\x20\x01",
        b"\x0a" + b"\xff" * 12,
    ],
)
def test_the_first_record_that_is_no_example_is_located(foreign, before):
    write("a", [*labels(*[2] * before), foreign, b"\x09later", *labels(*[2] * 100)])
    found = report("a")
    error = found["files"][0]["error"]
    assert (found["records"], error["kind"], error["record"]) == (before, "not-example", before)
    assert error["offset"] == before * (len(labels(2)[0]) + 16)


def test_mangled_records_never_cause_a_traceback():
    rng = random.Random(0)
    sound = encode_example(Example({"a": ints(1, 300)}, {"b": [Feature("float32", (1.0,))] * 2}))
    for _ in range(150):
        mangled = bytearray(sound)
        mangled[rng.randrange(len(sound))] = rng.choice([0, 1, 8, 10, 13, 18, 26, 128, 255])
        write("one", [bytes(mangled)])
        write("many", [bytes(mangled)] * 60)  # Enough to be split by NumPy and not by the loop.
        assert report("one")["records"] * 60 == report("many")["records"]


def test_unreadable_paths_exit_2_and_stop_no_other_file():
    write("a", labels(1))
    Path("folder").mkdir()
    result = inspect("missing*", "folder", "a")
    assert result.exit_code == 2
    assert "missing*: no such file" in result.stderr
    assert "folder: is a folder" in result.stderr
    assert result.stdout.startswith("1 Example record in a")


def test_stated_limits(monkeypatch):
    length = struct.pack("<Q", 1_200_000_000)
    Path("huge").write_bytes(length + struct.pack("<I", tfrecord._checksum(length)))
    assert "over the limit of 256 MiB" in inspect("huge").stderr
    monkeypatch.setattr(survey, "MAX_FEATURES", 3)
    write("wide", [record(**{f"f{number}": ints(1)}) for number in range(9)])
    assert "record 3 at byte offset" in inspect("wide").stderr


def test_mixed_dtypes_are_named_and_left_out_of_the_code():
    write("a", [record(x=ints(1), y=ints(1)), record(x=Feature("float32", (1.0,)), y=ints(1))])
    found = report("a")
    assert found["features"]["x"]["dtype"] == "mixed"
    assert '# Left out (records mix float32 and int64): "x"' in found["code"]


def test_names_stay_text():
    write("a\x1b[2J", [record(**{"\x1b[31m\u202e\nraise SystemExit": Feature(None), "ok": ints(1)})])
    text = inspect("a\x1b[2J").stdout
    assert "\\x1b[31m\\u202e\\nraise SystemExit: no dtype" in text
    assert "\x1b" not in text
    assert "\nraise" not in text


def test_tensorflow_is_not_needed():
    write("a", labels(1))
    program = "import sys; sys.modules['tensorflow'] = None; from tf1migrate.cli import main; main()"
    root = Path(tfrecord.__file__).parents[2]
    command = [sys.executable, "-c", program, "inspect", str(Path("a").resolve())]
    assert subprocess.check_output(command, cwd=root, text=True).startswith("1 Example record")


def nested(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


@pytest.mark.parametrize("copies", [1, 100])
def test_unknown_fields_beside_the_features_are_passed_over(copies):
    unknown = b"\x18\x05" + nested(7, b"note") + b"\xa1\x06" + bytes(8)
    write("a", [unknown + labels(2)[0], labels(3)[0] + unknown] * copies)
    assert report("a")["features"]["label"]["lengths"] == {"2": copies, "3": copies}


def test_lists_of_examples_are_described_as_messages():
    one = labels(2)[0]
    write("a", [nested(1, one) * 2 + nested(2, one), nested(1, one) * 3])
    found = report("a")
    assert (found["records"], found["record_type"], found["features"]) == (2, "message", {})
    assert found["message"]["bytes"] == [3 * len(one) + 6] * 2
    fields = [(f["number"], f["missing"], f["repeats"]) for f in found["message"]["fields"]]
    assert fields == [(1, 0, [2, 3]), (2, 1, [1, 1])]


def test_other_messages_get_their_top_level_fields():
    write("a", [nested(1, b"song") + b"\x20\xdc\x01" + b"\x49" + bytes(8)] * 3)
    result = inspect("a")
    assert result.exit_code == 0 and result.stdout.startswith("3 message records in a")
    assert "field 1: bytes (4 long), 1 per record, never missing\nfield 4: varint" in result.stdout
    assert "field 9: 64-bit" in result.stdout
    write("text", [b"plain text"])
    assert report("text")["files"][0]["error"]["kind"] == "not-example"
