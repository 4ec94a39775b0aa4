"""Graph mode and Keras 2 are set per entry point."""

from tests.catalog.checked import clean, migrated

SWITCH = "tf.compat.v1.disable_v2_behavior()"
KERAS = 'os.environ["TF_USE_LEGACY_KERAS"] = "1"'
UTIL = """
    import tensorflow as tf

    def scale(x):
        return tf.log(x)

    def restore(path):
        with tf.Session() as sess:
            tf.train.import_meta_graph(path).restore(sess, path)

    def layer(x):
        return tf.layers.dense(x, 2)
"""


def test_only_the_scripts_that_reach_graph_code_get_the_switch(tmp_path):
    files = {
        "util.py": UTIL,
        "eager.py": "import util\n\nprint(util.scale)\n",
        "graph.py": "import sys\n\nimport util\n\nutil.restore(sys.argv[1])\n",
    }
    texts, left = migrated(tmp_path, files)
    assert texts["eager.py"] == files["eager.py"]
    assert texts["graph.py"] == clean(f"""
        import sys

        import util
        import tensorflow as tf

        {SWITCH}

        util.restore(sys.argv[1])
    """)
    assert "disable_v2" not in texts["util.py"] and "environ" not in texts["util.py"]
    assert {("graph.py", "graph-mode"), ("util.py", "graph-mode"), ("util.py", "legacy-keras")} <= left
    assert not any(name == "eager.py" for name, _ in left)


def test_keras_2_is_asked_for_before_tensorflow_loads_through_another_module(tmp_path):
    texts, _ = migrated(tmp_path, {"util.py": UTIL, "run.py": "import util\n\nprint(util.layer(1))\n"})
    assert texts["run.py"].startswith(f"import os\n{KERAS}\nimport util\n")


def test_the_switch_comes_before_a_module_that_builds_a_graph_as_it_loads(tmp_path):
    files = {
        "model.py": "import tensorflow as tf\nx = tf.placeholder(tf.float32)\n",
        "run.py": "import model\nimport tensorflow as tf\n\nprint(tf.get_collection(model.x))\n",
    }
    assert migrated(tmp_path, files)[0]["run.py"].startswith(
        f"import tensorflow as tf\n{SWITCH}\nimport model\n\n"
    )


def test_a_script_that_others_import_switches_only_for_itself(tmp_path):
    files = {
        "util.py": clean(UTIL) + "\nif __name__ == '__main__':\n    restore('model')\n",
        "eager.py": "import util\nprint(util.scale)\n",
    }
    texts, _ = migrated(tmp_path, files)
    assert texts["util.py"].endswith(f"if __name__ == '__main__':\n    {SWITCH}\n    restore('model')\n")
    assert texts["util.py"].count(SWITCH) == 1


def test_a_graph_of_its_own_in_eager_code_needs_no_switch(tmp_path):
    script = "import tensorflow as tf\nimport util\n\nwith tf.Graph().as_default():\n    util.restore('m')\n"
    script += "print(tf.ones(1).numpy())\n"
    assert migrated(tmp_path, {"util.py": UTIL, "run.py": script})[0]["run.py"] == script


def test_switches_that_nothing_needs_go(tmp_path):
    for call in ("tf.compat.v1.disable_eager_execution()", "tf.enable_eager_execution()"):
        script = f"import tensorflow as tf\n\n{call}\n\nprint(tf.compat.v1.log)\n"
        texts, left = migrated(tmp_path, {"run.py": script})
        assert (texts["run.py"], left) == ("import tensorflow as tf\n\nprint(tf.math.log)\n", set())


def test_a_switch_that_keras_may_need_stays(tmp_path):
    script = "import tensorflow as tf\ntf.compat.v1.disable_eager_execution()\ntf.keras.Sequential().fit()\n"
    assert migrated(tmp_path, {"run.py": script}) == ({"run.py": script}, {("run.py", "graph-mode")})


def test_programs_that_ran_eagerly_get_no_switch(tmp_path):
    old = (
        "import tensorflow as tf\ntf.enable_eager_execution()\nprint(tf.train.get_or_create_global_step())\n"
    )
    new = "import tensorflow as tf\ntf.compat.v1.reset_default_graph()\nprint(tf.random.set_seed)\n"
    texts, _ = migrated(tmp_path, {"old.py": old, "new.py": new})
    assert "disable" not in texts["old.py"] + texts["new.py"]


def test_the_last_graph_call_to_go_frees_the_variables(tmp_path):
    source = "import tensorflow as tf\n\ndef f(x):\n"
    source += "    return tf.Variable(1.0), tf.layers.max_pooling2d(x, 2, 2)\n"
    texts, left = migrated(tmp_path, {"ops.py": source})
    assert "compat" not in texts["ops.py"] and left == set()


ESTIMATOR = "import tensorflow as tf\n\ntf.contrib.tpu.TPUEstimator(tf.layers.dense, use_tpu=False).train()\n"


def test_estimator_is_support_code_unless_the_target_has_it(tmp_path):
    texts, left = migrated(tmp_path, {"run.py": ESTIMATOR})
    assert "native_estimators.TPUEstimator(" in texts["run.py"] and not left
    text = migrated(tmp_path, {"run.py": ESTIMATOR}, target="2.15")[0]["run.py"]
    assert "tf.compat.v1.estimator.tpu.TPUEstimator(" in text
    assert SWITCH in text and "LEGACY" not in text


def test_a_module_that_is_imported_by_a_computed_name_counts(tmp_path):
    script = "import importlib\nimport tensorflow as tf\n\nimportlib.import_module(NAME).restore(tf.log)\n"
    for folder, name in (("computed", "input()"), ("fixed", "'json'")):
        texts, _ = migrated(tmp_path / folder, {"util.py": UTIL, "run.py": script.replace("NAME", name)})
        assert (SWITCH in texts["run.py"]) == (folder == "computed")


def test_eager_execution_that_is_only_an_option_does_not_rule_out_the_switch(tmp_path):
    script = "import tensorflow as tf\nimport util\n"
    script += "if input():\n    tf.enable_eager_execution()\nutil.restore(1)\n"
    text = migrated(tmp_path, {"util.py": UTIL, "run.py": script})[0]["run.py"]
    assert text.index(SWITCH) < text.index("tf.compat.v1.enable_eager_execution()")


def test_new_code_does_not_rely_on_a_star_import(tmp_path):
    script = (
        "import tensorflow as tf\nif __name__ == '__main__':\n    from util import *\n    layer(tf.log)\n"
    )
    texts, _ = migrated(tmp_path, {"util.py": "import os\n" + clean(UTIL), "run.py": script})
    assert texts["run.py"].startswith("import os\nos.environ[")


def test_the_switch_precedes_graph_code_on_the_line_of_the_import(tmp_path):
    source = "import tensorflow as tf; x = tf.placeholder(\n'float')\ntf.train.Supervisor('a')\n"
    texts, _ = migrated(tmp_path, {"main.py": source})
    assert texts["main.py"].startswith(
        f"import tensorflow as tf\n\n{SWITCH}\n\nx = tf.compat.v1.placeholder("
    )


def test_a_script_that_imports_only_in_functions_sets_keras_first(tmp_path):
    source = """
        import sys

        def main():
            import os
            import tensorflow as tf
            print(os, sys, tf.layers.dense, tf.get_collection("a"))

        main()
    """
    text = migrated(tmp_path, {"a.py": source})[0]["a.py"]
    places = [
        text.index(part) for part in ("\nos.environ[", "\nimport tensorflow as tf", "\ntf.compat.v1.disable")
    ]
    assert places == sorted(places)


def test_a_second_run_keeps_the_eager_switch_beside_keras(tmp_path):
    source = """
        import tensorflow as tf

        tf.enable_eager_execution()
        model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        model.compile(tf.keras.optimizers.SGD(lr=0.1, decay=0.1), "mse")
        model.fit_generator(iter([]))
    """
    text = migrated(tmp_path, {"main.py": source})[0]["main.py"]
    assert "enable_eager_execution()" in text and SWITCH not in text
