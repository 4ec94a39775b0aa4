"""Which Keras a program gets."""

import pytest

from tests.catalog.checked import migrated

MODEL = """import tensorflow as tf
tf.log(1.0)
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
"""


@pytest.mark.parametrize(
    "code",
    [
        "model.add(tf.keras.layers.Activation('hard_sigmoid'))",
        "model.add(tf.keras.layers.BatchNormalization())",
        "model.compile(tf.train.AdamOptimizer(), 'mse')",
        "model.fit(1, 2, workers=2)",
        "model.save('folder')",
        "model.predict_classes(1)",
        "tf.square(tf.keras.Input([1]))",
    ],
)
def test_what_is_not_shown_alike_runs_as_it_did(tmp_path, code):
    text = migrated(tmp_path, {"main.py": f"{MODEL}{code}\n"})[0]["main.py"]
    assert "TF_USE_LEGACY_KERAS" in text and "disable_v2_behavior" in text


def test_what_is_alike_gets_keras_3(tmp_path):
    assert migrated(tmp_path, {"main.py": MODEL + "model.fit(1, 2, epochs=2)\n"})[1] == set()


@pytest.mark.parametrize(
    "source",
    [
        "import keras\nkeras.Sequential([keras.layers.LSTM(2)]).compile('adam')\n",
        "import tensorflow as tf\nfrom keras.datasets import mnist\nprint(tf.random.set_seed, mnist)\n",
    ],
)
def test_code_for_todays_keras_stays(tmp_path, source):
    assert migrated(tmp_path, {"main.py": source}) == ({"main.py": source}, set())


@pytest.mark.parametrize("pin, is_hard", [("2.2.4", True), ("2.3.1", False)])
def test_a_pin_gives_the_release(tmp_path, pin, is_hard):
    files = {
        "main.py": "from keras.layers import LSTM\nprint(LSTM(2))\n",
        "requirements.txt": f"Keras=={pin}\n",
    }
    text = migrated(tmp_path, files)[0]["main.py"]
    assert "from tf_keras.layers import LSTM" in text and ("hard_sigmoid" in text) == is_hard


def test_tf_2_15_has_keras_2_under_the_old_name(tmp_path):
    source = "from keras.layers.core import Dense\nfrom keras.models import Model\nprint(Dense, Model)\n"
    assert migrated(tmp_path, {"main.py": source}, target="2.15")[0]["main.py"] == source.replace(".core", "")


def test_words_in_comments_and_strings_decide_no_mode(tmp_path):
    source = "import tensorflow as tf\nprint(tf.layers.dense, tf.get_collection('a'))\n"
    noise = "'TF_USE_LEGACY_KERAS: x.numpy() GradientTape TestCase def test'  # keras sess.run(\n"
    plain, noisy = (migrated(tmp_path / str(len(s)), {"a.py": source + s})[0]["a.py"] for s in ("", noise))
    assert noisy == plain + noise and "disable_v2_behavior" in plain
