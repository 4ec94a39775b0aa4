import pytest

from tests.migrating import migrate_source

FILES = """
    import gzip, os, pathlib, struct
    os.mkdir("site")
    for prefix, count in ("train", 9), ("t10k", 3):
        with gzip.open("site/%s-images-idx3-ubyte.gz" % prefix, "wb") as file:
            file.write(struct.pack(">4I", 2051, count, 2, 3) + bytes(range(200, 200 + 6 * count)))
        with gzip.open("site/%s-labels-idx1-ubyte.gz" % prefix, "wb") as file:
            file.write(struct.pack(">2I", 2049, count) + bytes(range(count)))
    url = pathlib.Path("site").resolve().as_uri() + "/"
"""


@pytest.mark.parametrize("mode", ["", "tf.placeholder(tf.float32).graph.get_operations()"])
def test_downloads_batches_and_seeds(same_on_both, mode):
    same_on_both(f"""{FILES}
    from tensorflow.examples.tutorials.mnist import input_data
    {mode}

    def show(shuffle=True, **options):
        sets = input_data.read_data_sets("data", validation_size=2, source_url=url, **options)
        for size in 3, 4, 3, 6, 2:
            probe.show("batch", sets.train.next_batch(size, shuffle=shuffle))
            print(sets.train.epochs_completed, sets.train.images.dtype, sets.train.labels.dtype)
        for part in sets[1:]:
            probe.show(part.num_examples, [part.images, part.labels])

    show(seed=3, one_hot=True)
    show(False, dtype=tf.uint8, reshape=False)
    for seed in 5, 0:
        tf.set_random_seed(seed)
        show()
    print(input_data.read_data_sets("", True, True).test.next_batch(2, fake_data=True)[1])
    """)


def test_csv_tables(same_on_both):
    same_on_both("""
        base = tf.contrib.learn.datasets.base
        with open("t.csv", "w") as file:
            file.write("3,2,0\\n1.5,2,1\\n3,4,0\\n")
        probe.show("header", base.load_csv_with_header("t.csv", np.int32, np.float32))
        probe.show("none", base.load_csv_without_header("t.csv", np.float32, np.float64, 0).data)
    """)


@pytest.mark.parametrize(
    "source",
    [
        "import tensorflow.examples.tutorials.mnist.input_data as input_data\ninput_data.read_data_sets('d')",
        "from tensorflow.examples.tutorials.mnist.input_data import read_data_sets\nread_data_sets('d')",
        "from tensorflow.examples.tutorials import mnist\nmnist.input_data.read_data_sets('d')",
        "from tensorflow.contrib.learn.python.learn.datasets import mnist\nmnist.read_data_sets('d')",
        "from tensorflow.contrib.learn.python.learn.datasets.mnist import read_data_sets as f\nf('d')",
        "import tensorflow as tf\ntf.contrib.learn.datasets.mnist.read_data_sets('d')",
    ],
)
def test_import_paths(tmp_path, source):
    text, result = migrate_source(tmp_path, source + "\n")
    assert text.split() == ["from", "tf1_support", "import", "input_data", "input_data.read_data_sets('d')"]
    assert result.exit_status == 0


@pytest.mark.parametrize("name, is_supplied", [("mnist", True), ("iris", False)])
def test_load_dataset(tmp_path, name, is_supplied):
    source = f"import tensorflow as tf\ndata = tf.contrib.learn.datasets.load_dataset('{name}')\n"
    text, result = migrate_source(tmp_path, source)
    assert ("data = input_data.load_mnist()" in text) == (result.exit_status == 0) == is_supplied
