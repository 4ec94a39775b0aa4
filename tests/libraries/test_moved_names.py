"""The tables of moved names, and how imports follow them."""

import importlib
import pkgutil
import subprocess
import sys

import pytest

from tests.catalog.checked import migrated
from tf1migrate.catalog import support
from tf1migrate.catalog.moves import moves

START = "import tensorflow as tf\ntf.log(1.0)\n"
OPTIONAL = ("matplotlib", "tkinter")


@pytest.mark.parametrize("table", ["numpy", "libraries", "python2", "keras"])
def test_every_new_name_exists(table):
    for target in moves(table).names.values():
        module, _, member = target.partition(":")
        if module.startswith("tf1_support"):
            assert member in support.modules()[module.partition(".")[2]].public_names
        elif not module.startswith((*OPTIONAL, "tensorflow.compat")):
            importlib.import_module(module)
            pkgutil.resolve_name(target)


@pytest.mark.parametrize(
    "old, new",
    [
        (
            "from sklearn.cross_validation import train_test_split as split\nsplit()",
            "from sklearn.model_selection import train_test_split as split\nsplit()",
        ),
        ("from sklearn.externals import joblib\njoblib.load(1)", "import joblib\njoblib.load(1)"),
        (
            "from collections import deque, Sized\nprint(deque, Sized)",
            "from collections import deque\nfrom collections.abc import Sized\nprint(deque, Sized)",
        ),
        ("import numpy as np\nnp.percentile(1, 2, interpolation=3)", "np.percentile(1, 2, method=3)"),
        ("import numpy as np\nnp.reshape(1, newshape=[1, 1])", "np.reshape(1, [1, 1])"),
        ("import numpy as np\nnp.reshape(newshape=2, a=1, order='F')", "np.reshape(1, 2, 'F')"),
        ("import matplotlib.pyplot as plt\nplt.grid(b=True)", "plt.grid(visible=True)"),
        ("import matplotlib.pyplot as plt\nplt.plot(plt.cm.get_cmap())", "plt.plot(plt.get_cmap())"),
        ("import numpy as np\nprint(np.load('a').item())", "np.load('a', allow_pickle=True).item())"),
    ],
)
def test_forms(tmp_path, old, new):
    texts, left = migrated(tmp_path, {"main.py": f"{START}{old}\n"})
    assert texts["main.py"].endswith(f"{new}\n") and not left


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from collections.abc import Sized\nexcept ImportError:\n    from collections import Sized",
        "import numpy as np\nprint(np.array([[1, 2], [3, 4]])[[0, 1]], np.array(input()), float(input()))",
        "import xml.etree.ElementTree as tree\ntree.tostring(1)",
        "import os\nos.path.getsize('a')",
    ],
)
def test_what_still_works_stays(tmp_path, code):
    assert migrated(tmp_path, {"main.py": f"{START}{code}\n"})[0]["main.py"].endswith(f"{code}\n")


@pytest.mark.parametrize(
    "code",
    [
        "from sklearn.cross_validation import KFold\nKFold(9)",
        "import pandas as pd\npd.read_csv('a').ix[0]",
        "import scipy.misc\nscipy.misc.imshow(1)",
    ],
)
def test_what_cannot_be_mended_is_blocked(tmp_path, code):
    assert migrated(tmp_path, {"main.py": f"{START}{code}\n"})[1] == {("main.py", "libraries")}


def test_what_is_gone_fails_only_where_it_is_used(tmp_path):
    code = "from sklearn.datasets import load_boston, load_iris\ndef f():\n    load_iris(load_boston)\n"
    texts, left = migrated(tmp_path, {"main.py": START + code})
    assert "import load_iris\ndef f():\n    from sklearn.datasets import load_boston\n" in texts["main.py"]
    assert left == {("main.py", "libraries")}


def test_only_programs_that_use_tensorflow_change(tmp_path):
    code = "import numpy as np\nprint(np.float)\n"
    texts, _ = migrated(tmp_path, {"main.py": START + "import util\n", "util.py": code, "plot.py": code})
    assert texts["plot.py"] == code and "np.float" not in texts["util.py"]


def test_a_name_that_other_files_take_stays_bound(tmp_path):
    files = {"main.py": START + "from util import imread\n", "util.py": "from scipy.misc import imread\n"}
    assert migrated(tmp_path, files)[0]["util.py"].endswith("imread = scipy_misc.imread\n")


def test_uneven_rows_are_followed_through_calls(tmp_path):
    files = {
        "main.py": START + "import util\nutil.batches(list(zip(util.x, util.y)))\n",
        "util.py": "import numpy as np\ndef batches(data):\n    data = np.array(data)\n",
    }
    assert "data = numpy_1.array(data)" in migrated(tmp_path, files)[0]["util.py"]


def test_a_name_that_is_given_the_result_of_calling_itself_is_followed(tmp_path):
    code = "def f(g):\n    g = g(1)\n    return int(g)\n"
    texts, left = migrated(tmp_path, {"main.py": START + code})
    assert texts["main.py"].endswith(code) and not left


def test_what_tensorflow_s_binary_no_longer_exports(tmp_path):
    source = "from tensorflow.python import pywrap_tensorflow\nprint(pywrap_tensorflow.{}('a'))\n"
    texts, left = migrated(tmp_path / "a", {"main.py": source.format("NewCheckpointReader")})
    assert (
        "tf.train.load_checkpoint('a')" in texts["main.py"] and "pywrap" not in texts["main.py"] and not left
    )
    assert ("main.py", "removed") in migrated(
        tmp_path / "b", {"main.py": START + source.format("PyRecordReader_New")}
    )[1]


def test_the_flags_of_tf_1_4_are_parsed_and_listed(tmp_path):
    code = "tf.flags.DEFINE_integer('n', 1, '')\nFLAGS = tf.flags.FLAGS\n{}print(FLAGS.__flags['n'])\n"
    text = migrated(tmp_path / "a", {"main.py": START + code.format("FLAGS._parse_flags()\n")})[0]["main.py"]
    assert text.endswith("FLAGS(sys.argv, known_only=True)\nprint(FLAGS.flag_values_dict()['n'])\n")
    assert "__flags" in migrated(tmp_path / "b", {"main.py": START + code.format("")})[0]["main.py"]


def test_a_flag_log_dir_takes_the_place_of_absls(tmp_path):
    files = {
        "config.py": "import tensorflow as tf\n\ntf.flags.DEFINE_string('log_dir', 'mine', '')\n",
        "main.py": "import config\nimport tensorflow as tf\n\n"
        "tf.app.run(lambda _: print(tf.flags.FLAGS.log_dir))\n",
    }
    texts = migrated(tmp_path / "old", files)[0]
    for name in files:
        (tmp_path / name).write_text(texts[name])
    assert subprocess.check_output([sys.executable, tmp_path / "main.py"], text=True) == "mine\n"


@pytest.mark.parametrize(
    "tried", ["import scipy.misc\n    imread = scipy.misc.imread", "from scipy.misc import imread"]
)
def test_a_fallback_does_not_take_the_place_of_scipys_image_functions(tmp_path, tried):
    code = f"try:\n    {tried}\nexcept ImportError:\n    from cv2 import imread\nimread('a.png')\n"
    text = migrated(tmp_path, {"main.py": START + code})[0]["main.py"]
    assert "scipy_misc.imread" in text and "scipy.misc" not in text
