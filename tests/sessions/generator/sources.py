"""Where batches come from. Each source defines `x`, float32 [n, 3], and `y`, float32 [n, 1]."""

from dataclasses import dataclass, field

from tests.sessions.generator.draft import lines, nest

DATA = """
FEATURES = np.sin(np.arange(21.0)).reshape(7, 3)
TARGETS = FEATURES.dot([[0.5], [-1.0], [0.25]]) + 0.3
"""
WRITE_RECORDS = """
def write_records(path):
    with tf.python_io.TFRecordWriter(path) as writer:
        for row, target in zip(FEATURES, TARGETS):
            example = tf.train.Example()
            example.features.feature["row"].float_list.value.extend(row)
            example.features.feature["target"].float_list.value.extend(target)
            writer.write(example.SerializeToString())
    return path
"""
PARSE = """
def parse(record):
    spec = {"row": tf.FixedLenFeature([3], tf.float32), "target": tf.FixedLenFeature([1], tf.float32)}
    parsed = tf.parse_single_example(record, spec)
    return parsed["row"], parsed["target"]
"""
ARRAYS = "FEATURES.astype(np.float32), TARGETS.astype(np.float32)"


@dataclass
class Source:
    """How to go through the batches."""

    batches: int | None = 3  # None: until OutOfRangeError
    before_loops: list = field(default_factory=list)
    before_epoch: list = field(default_factory=list)
    before_step: list = field(default_factory=list)
    feeds: list = field(default_factory=list)
    epochs: int = 2
    validation: list = field(default_factory=list)  # statements at the end of each epoch


def add_source(draft):
    draft.data_helpers.append(DATA)
    sources = fed, fed, one_shot, fetched_then_fed, initializable, from_structure, string_handle, queue, queue
    return draft.choose("source", *sources)(draft)


def _placeholders(draft):
    shapes = draft.choose("shapes", (", [None, 3]", ", [None, 1]"), (", shape=(None, 3), name='x'", ""))
    draft.add(f"$x = tf.placeholder(tf.float32{shapes[0]})\n$y = tf.placeholder(tf.float32{shapes[1]})")


def fed(draft):
    _placeholders(draft)
    convert = draft.choose("fed as", "", ".tolist()")
    rows = f"[2 * step : 2 * step + 3]{convert}"
    return Source(
        feeds=[f"$x: FEATURES{rows}", f"$y: TARGETS{rows}"],
        validation=['show("predicted", $sess.run($prediction, feed_dict={$x: FEATURES[:2]}))'],
    )


def _dataset(draft):
    """An expression for a dataset of single examples."""
    if draft.choose("storage", "arrays", "records") == "arrays":
        text = f"tf.data.Dataset.from_tensor_slices(({ARRAYS}))"
    else:
        draft.data_helpers += [WRITE_RECORDS, PARSE]
        text = 'tf.data.TFRecordDataset(write_records("rows.tfrecord")).map(parse)'
    if draft.choose("element", "tuple", "tuple", "dict") == "dict":
        text += '.map(lambda row, target: {"row": row, "target": target})'
    return text


def _unpack(draft, element, names="$x, $y"):
    if draft.choices["element"] == "tuple":
        draft.add(f"{names} = {element}")
    else:
        draft.add(f'batch = {element}\n{names} = batch["row"], batch["target"]')


def _one_shot_element(draft, ending):
    dataset = _dataset(draft) + ending
    if draft.choose("input function", False, True):
        body = [f"dataset = {dataset}", "return dataset.make_one_shot_iterator().get_next()"]
        draft.data_helpers.append("\n".join(nest("def read_batch():", body)))
        return "read_batch()"
    draft.add(f"dataset = {dataset}\niterator = dataset.make_one_shot_iterator()")
    return "iterator.get_next()"


def one_shot(draft):
    if draft.choose("ends", False, True):
        _unpack(draft, _one_shot_element(draft, ".batch(3).repeat(2)"))
        return Source(batches=None, epochs=1)
    _unpack(draft, _one_shot_element(draft, ".repeat().batch(3)"))
    return Source(validation=[f'show("one more batch", {draft.evaluate("skipped batch", "$y")})'])


def fetched_then_fed(draft):
    _unpack(draft, _one_shot_element(draft, ".repeat().batch(3)"), "$next_rows, $next_targets")
    _placeholders(draft)
    return Source(
        before_step=["rows, targets = $sess.run([$next_rows, $next_targets])"],
        feeds=["$x: rows", "$y: targets"],
    )


def initializable(draft):
    size, feed = "3", ""
    if draft.choose("fed batch size", False, True):
        draft.add("$batch_size = tf.placeholder(tf.int64, [])")
        size, feed = "$batch_size", ", feed_dict={$batch_size: 2 + epoch}"
    draft.add(f"dataset = {_dataset(draft)}.batch({size})\n$iterator = dataset.make_initializable_iterator()")
    _unpack(draft, "$iterator.get_next()")
    return Source(draft.choose("batches", None, 2), before_epoch=[f"$sess.run($iterator.initializer{feed})"])


def _two_datasets(draft, ending=""):
    draft.add(f"""
        examples = {_dataset(draft)}
        train_set = examples.take(5){ending}.batch(2)
        valid_set = examples.skip(5){ending}.batch(2)
    """)


def from_structure(draft):
    _two_datasets(draft)
    draft.add("""
        iterator = tf.data.Iterator.from_structure(train_set.output_types, train_set.output_shapes)
        $use_train = iterator.make_initializer(train_set)
        $use_valid = iterator.make_initializer(valid_set)
    """)
    _unpack(draft, "iterator.get_next()")
    return Source(
        draft.choose("batches", None, 2),
        before_epoch=["$sess.run($use_train)"],
        validation=["$sess.run($use_valid)", 'show("validation", $sess.run([$prediction, $y]))'],
    )


def string_handle(draft):
    _two_datasets(draft, ".repeat()")
    draft.add("""
        $handle = tf.placeholder(tf.string, shape=[])
        types, shapes = train_set.output_types, train_set.output_shapes
        iterator = tf.data.Iterator.from_string_handle($handle, types, shapes)
        $train_name = train_set.make_one_shot_iterator().string_handle()
        $valid_name = valid_set.make_one_shot_iterator().string_handle()
    """)
    _unpack(draft, "iterator.get_next()")
    return Source(
        before_loops=["train_handle = $sess.run($train_name)", "valid_handle = $sess.run($valid_name)"],
        feeds=["$handle: train_handle"],
        validation=['show("validation", $sess.run($prediction, {$handle: valid_handle}))'],
    )


def queue(draft):
    draft.has_queues = True
    # A managed Session stops at the producer's end, while batches may still be queued.
    ends = draft.session not in ("monitored", "supervisor") and draft.choose("ends", False, True)
    draft.has_locals = ends
    options = "num_epochs=2, shuffle=False" if ends else "shuffle=False"
    if draft.choose("storage", "arrays", "records") == "arrays":
        steps = [f"row, target = tf.train.slice_input_producer([{ARRAYS}], {options})"]
    else:
        draft.data_helpers += [WRITE_RECORDS, PARSE]
        steps = lines(f"""
            files = tf.train.string_input_producer([write_records("rows.tfrecord")], {options})
            _, record = tf.TFRecordReader().read(files)
            row, target = parse(record)
        """)
    smaller = draft.choose("short batch", "", ", allow_smaller_final_batch=True")
    batch = f"tf.train.batch([row, target], batch_size=3{smaller})"
    if draft.choose("input function", False, True):
        draft.data_helpers.append("\n".join(nest("def read_batch():", [*steps, f"return {batch}"])))
        draft.add("$x, $y = read_batch()")
    else:
        draft.build += [*steps, f"$x, $y = {batch}"]
    return Source(batches=None, epochs=1) if ends else Source()
