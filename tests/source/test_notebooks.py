import json

import pytest

from tests.toy_rules import leftovers, migrate, rewrite, save, substitute
from tf1migrate.codemods.project.notebook_magics import notebook_magics
from tf1migrate.core.findings import Level

IMPORT = "import tensorflow as tf"


def notebook(*sources):
    output = {"output_type": "stream", "name": "stdout", "text": ["tf.kept é\n"]}
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [output], "source": source.splitlines(keepends=True)}
        for source in sources
    ]
    title = {"cell_type": "markdown", "metadata": {}, "source": ["# Title"]}
    return {"cells": [title, *cells], "metadata": {"scale": 1.0}, "nbformat": 4, "nbformat_minor": 2}


def rewritten(folder, *sources, **arguments):
    save(folder, {"a.ipynb": json.dumps(notebook(*sources), indent=1)})
    result = rewrite(folder, **arguments)
    cells = json.loads((folder / "a.ipynb").read_text())["cells"][1:]
    return ["".join(cell["source"]) for cell in cells], result


@pytest.mark.parametrize(
    "dump",
    [
        lambda n: json.dumps(n, indent=1, ensure_ascii=False) + "\n",
        lambda n: json.dumps(n, indent=2).replace("<", r"\u003c"),
        lambda n: json.dumps(n, separators=(",", ":")).replace("1.0", "1.00"),
        lambda n: "\ufeff" + json.dumps(n, indent="\t").replace("\n", "\r\n"),
    ],
)
def test_the_json_keeps_its_layout(tmp_path, dump):
    save(tmp_path, {"a.ipynb": dump(notebook(IMPORT, "a = 1 < 2\nold  # é\n", "old"))})
    rewrite(tmp_path, stages=[substitute(by=r"b = 1\nc = 2")])
    expected = dump(notebook(IMPORT, "a = 1 < 2\nb = 1\nc = 2  # é\n", "b = 1\nc = 2"))
    assert (tmp_path / "a.ipynb").read_bytes() == expected.encode()


@pytest.mark.parametrize("stored", ["a = 1\ntf.old()", ["a = 1\n", "tf.old()"], ["a = 1", "tf.old()"]])
def test_format_3(tmp_path, stored):
    text = json.dumps({"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": stored}]}]})
    save(tmp_path, {"a.ipynb": text})
    rewrite(tmp_path)
    assert (tmp_path / "a.ipynb").read_text() == text.replace("old", "new")


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\ntf.old()",
        "!echo it's (open # {tf}\ntf.old()",
        "files = !ls\nif files:\n    !rm a \\\n       b\n    tf.old()",
        "tf.nn?\n??tf\ntf.old()",
        "%%time\ntf.old()",
        "%time x = tf.old()  # slow",
        "%timeit -n 10 tf.old()",
        "pip install numpy\ncd ..\ntf.old()",
        "x = (1\n% tf.old())\ny = '''\n!text\n'''",
        "  x = 1\n  tf.old()",
        "x = 1\r\ntf.old()\r\n",
        "await tf.old()",
    ],
)
def test_what_ipython_allows_survives_beside_an_edit(tmp_path, cell):
    cells, result = rewritten(tmp_path, IMPORT, "%%bash\necho old", cell)
    assert cells == [IMPORT, "%%bash\necho old", cell.replace("old", "new")]
    assert result.exit_status == 0


def test_statements_may_move_between_cells_and_be_indented(tmp_path):
    move = substitute(r"(__ipython__.*\n)(#.*\n)", r"\2if tf:\n    \1")
    assert rewritten(tmp_path, IMPORT, "!ls", "x = 1", stages=[move])[0] == [
        IMPORT,
        "",
        "if tf:\n    !ls\nx = 1",
    ]


def test_findings_and_changes_name_the_cell(tmp_path):
    stages = [substitute(r"\A", r"import os\n"), substitute("x = 1\n", ""), substitute(level=Level.COMPAT)]
    _, result = rewritten(tmp_path, IMPORT, "", "%%time\nx = 1\ny = tf.old()", stages=stages)
    (file,) = result.files
    places = [
        (f.location.cell, f.location.line, f.location.column)
        for f in (file.findings[-1], file.findings_after[-1])
    ]
    assert places == [(4, 3, 8), (4, 2, 8)]
    assert [(change.cell, change.after) for change in file.changes] == [
        (2, f"import os\n{IMPORT}\n"),
        (4, "%%time\ny = tf.new()\n"),
    ]


def test_python_2_cells(tmp_path):
    cells, _ = rewritten(
        tmp_path, f"{IMPORT}\nimport cPickle as pickle", "!ls\nprint pickle.load, tf.old", 'print("a", 1)'
    )
    assert cells == [f"{IMPORT}\nimport pickle", "!ls\nprint(pickle.load, tf.new)", 'print("a", 1)']


@pytest.mark.parametrize("cell", ["x = (", f"%%writefile a.py\n{IMPORT}"])
def test_a_cell_that_cannot_be_read_is_reported_and_the_rest_is_migrated(tmp_path, cell):
    cells, result = rewritten(tmp_path, IMPORT, cell, "tf.old()")
    assert cells == [IMPORT, cell, "tf.new()"]
    assert [(f.rule, f.location.cell) for f in leftovers(result)] == [("unreadable-file", 3)]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("%tensorflow_version 1.x\nx = 1", "x = 1", 0),
        ("try:\n  %tensorflow_version 1.x\nexcept: pass", "try:\n  pass\nexcept: pass", 0),
        ("%tensorflow_version 2.x", None, 0),
        ("!pip install tensorflow-gpu==1.15", None, 1),
        ("!pip install tensorflow==2.16 tensorflow-hub==0.1", None, 0),
        ("x = %time tf.log(1)", None, 1),
    ],
)
def test_magics_that_concern_tensorflow(tmp_path, old, new, status):
    cells, result = rewritten(tmp_path, old, IMPORT, stages=[notebook_magics])
    assert (cells[0], result.exit_status) == (new or old, status)


@pytest.mark.parametrize("text", ['{"cells": [', "[]", '{"cells": [1]}', "[" * 100_000, ""])
def test_a_damaged_notebook_is_reported(tmp_path, text):
    save(tmp_path, {"a.ipynb": text})
    assert [finding.rule for finding in migrate(tmp_path / "a.ipynb").findings] == ["unreadable-file"]
