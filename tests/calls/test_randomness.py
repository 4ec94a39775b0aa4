"""The relations of random numbers: splits stay apart, pairs agree, draws differ and runs repeat."""

import numpy as np
import pytest
import tensorflow as tf

from tests.migrating import migrate_source

START = "import tensorflow as tf\ntf.log\n"
SHUFFLED = "tf.data.Dataset.range(40).shuffle(40, seed=3)"
SPLITS = {
    "under repeat": f"d = {SHUFFLED}\nparts = d.take(9), d.skip(9).repeat(2)",
    "told to shuffle again": "tf.set_random_seed(1)\nd = tf.data.Dataset.range(40).shuffle(40, None, True)\n"
    "parts = d.take(9), d.skip(9)",
    "in the caller": f"def load():\n    return {SHUFFLED}\nd = load()\n"
    "parts = d.take(9).repeat(2), d.skip(9)",
    "in a helper": f"def cut(d):\n    return d.take(9), d.skip(9).repeat(2)\nparts = cut({SHUFFLED})",
    "into shards": f"d = {SHUFFLED}\nparts = [d.shard(2, i).repeat(2) for i in range(2)]",
    "of files": "d = tf.data.Dataset.list_files(FOLDER + '/*.txt', seed=1)\n"
    "parts = d.take(9), d.skip(9).repeat(2)",
}


@pytest.mark.parametrize("name", SPLITS)
def test_a_seeded_split_stays_apart(tmp_path, run_migrated, name):
    for number in range(40):
        (tmp_path / f"{number}.txt").touch()
    parts = run_migrated(f"{START}FOLDER = {str(tmp_path)!r}\n{SPLITS[name]}\n")["parts"]
    first, second = (list(part.as_numpy_iterator()) for part in parts)
    assert set(first).isdisjoint(second) and len({*first, *second}) == 40
    assert first != sorted(first)


def test_one_branch_under_repeat_is_shuffled_for_each_epoch(run_migrated):
    epochs = run_migrated(f"{START}d = {SHUFFLED}.skip(2).take(9).batch(9).repeat(2)\n")["d"]
    first, second = (set(batch) for batch in epochs.as_numpy_iterator())
    assert first != second


@pytest.mark.parametrize(
    "steps", [".batch(40).repeat(2)", "\nd = d.batch(40)\nif __name__:\n    d = d.repeat(2)"]
)
def test_a_repeated_shuffle_that_is_read_twice_gives_the_same_epochs_twice(run_migrated, steps):
    code = f"d = {SHUFFLED}{steps}\nfirst = list(d)\nsecond = [batch for batch in d]\n"
    scope = run_migrated(START + code)
    first, second = (np.array(scope[name]).tolist() for name in ("first", "second"))
    assert first == second and first[0] != first[1]


ACROSS_FUNCTIONS = {
    "repeated by the caller": f"def load():\n    return {SHUFFLED}\nd = load().batch(40).repeat(2)",
    "by the caller, later": f"def load():\n    return {SHUFFLED}\nd = load()\nd = d.batch(40).repeat(2)",
    "repeated by a helper": f"def epochs(d):\n    return d.batch(40).repeat(2)\nd = epochs({SHUFFLED})",
    "by a helper, later": f"def epochs(d):\n    return d.batch(40).repeat(2)\nd = {SHUFFLED}\nd = epochs(d)",
}


@pytest.mark.parametrize("name", ACROSS_FUNCTIONS)
def test_a_shuffle_that_another_function_repeats_gives_the_same_epochs_twice(run_migrated, name):
    scope = run_migrated(f"{START}{ACROSS_FUNCTIONS[name]}\nfirst = list(d)\nsecond = list(d)\n")
    first, second = (np.array(scope[name]).tolist() for name in ("first", "second"))
    assert first == second and first[0] != first[1]


def test_a_shuffle_that_cannot_be_started_anew_is_reported(tmp_path):
    code = f"{START}a = {SHUFFLED}\nprint(1)\nb = a.repeat(2)\nlist(b), list(b)\n"
    findings = migrate_source(tmp_path, code)[1].findings
    assert [(f.rule, f.level.name) for f in findings if f.level.is_leftover] == [("seeded-shuffle", "REVIEW")]


FLIP = """
def flip(image, mask):
    return tf.image.random_flip_left_right(image, seed=4), tf.image.random_flip_left_right(mask, 4)
"""


def assert_paired(pairs):
    pairs = [(image.numpy(), mask.numpy()) for image, mask in pairs]
    assert all((image == mask).all() for image, mask in pairs)
    assert len({image.flat[0] == 0 for image, _ in pairs}) == 2


def test_paired_seeds_agree_eagerly(run_migrated):
    flip = run_migrated(START + FLIP)["flip"]
    pictures = [np.arange(width).reshape(1, -1, 1) for width in range(2, 30)]
    assert_paired(flip(picture, tf.cast(picture, tf.float32)) for picture in pictures)


def test_paired_seeds_agree_in_a_map_function_as_they_are(run_migrated):
    pipeline = (
        "x = [[[0], [1]]]\nd = tf.data.Dataset.from_tensors((tf.constant(x),) * 2).repeat(30).map(flip)\n"
    )
    scope = run_migrated(START + FLIP + pipeline)
    assert FLIP in scope["text"]
    assert_paired(scope["d"])


@pytest.mark.parametrize("initializer", ["keras.initializers.RandomNormal()", "glorot_uniform_initializer()"])
def test_layers_that_share_an_initializer_start_apart(tmp_path, run_migrated, initializer):
    layers = "[tf.keras.Input([3])] + [tf.keras.layers.Dense(3, kernel_initializer=init) for _ in range(2)]"
    model = run_migrated(f"{START}init = tf.{initializer}\nmodel = tf.keras.Sequential({layers})\n")["model"]
    first, _, second, _ = model.get_weights()
    assert (first != second).all()
    model.save(tmp_path / "model.keras")
    assert (tf.keras.models.load_model(tmp_path / "model.keras").get_weights()[0] == first).all()


def test_a_seed_reaches_keras_and_leaves_numpy_alone(run_migrated):
    code = "def f(s):\n    tf.set_random_seed(s)\n    return tf.keras.layers.Dense(2)(tf.ones([1, 2]))\n"
    start = run_migrated(START + code)["f"]
    np.random.seed(0)
    assert start(1).numpy().tolist() == start(np.int64(1)).numpy().tolist() != start(2).numpy().tolist()
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_pythons_generator_is_not_seeded_for_a_program_that_draws_from_it(tmp_path):
    code = "import random\ntf.set_random_seed(1)\nlayer = tf.keras.layers.Dense(random.randint(1, 9))\n"
    text, result = migrate_source(tmp_path, START + code)
    assert "tf.random.set_seed(1)" in text
    assert [finding.rule for finding in result.findings if finding.level.is_leftover] == ["random-seed"]
