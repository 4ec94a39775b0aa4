"""Put a draft's statements into a Session, functions, classes and files."""

import re

from tests.sessions.generator.draft import lines, nest

IMPORTS = "import numpy as np\nimport tensorflow as tf"
# Types are printed too: a run gives NumPy values, in containers like those that it was asked for.
SHOW = """
def describe(value):
    if isinstance(value, dict):
        return {key: describe(value[key]) for key in sorted(value)}
    if isinstance(value, (list, tuple)):
        return type(value)(describe(item) for item in value)
    if value is None:
        return None
    return type(value).__name__, str(value.dtype), value.tolist()


def show(label, *values):
    print(label, describe(values))
"""
MAIN_GUARD = ['if __name__ == "__main__":', "    main()"]
MARK = re.compile(r"\$(\w+)")


def lay_out(draft):
    layouts = module_level, main_function, builder, model_class, trainer_class, session_helper, several_files
    files = draft.choose("layout", *layouts)(draft)
    return {
        name: "\n\n\n".join("\n".join(block) for block in blocks) + "\n" for name, blocks in files.items()
    }


def _spell(code, names=(), form="{}"):
    """Write the marked names in `names` in the given form, and the others bare."""
    return [
        MARK.sub(lambda mark: form.format(mark[1]) if mark[1] in names else mark[1], line) for line in code
    ]


def _needed(draft):
    """The graph values that the running code uses."""
    return [name for name in dict.fromkeys(MARK.findall("\n".join(draft.run))) if name != "sess"]


def _initializers(draft):
    wanted = {"global_variables": True, "local_variables": draft.has_locals, "tables": draft.has_tables}
    return [f"$sess.run(tf.{kind}_initializer())" for kind, is_wanted in wanted.items() if is_wanted]


def _with_threads(draft, run):
    if not draft.has_queues:
        return run
    start = ["coord = tf.train.Coordinator()", "threads = tf.train.start_queue_runners($sess, coord=coord)"]
    stop = ["coord.request_stop()", "coord.join(threads)"]
    if draft.choose("finally", False, True):
        return start + nest("try:", run) + nest("finally:", stop)
    return start + run + stop


def _in_session(draft, build, run):
    if draft.session == "monitored":
        return [*build, "", *nest("with tf.train.MonitoredTrainingSession() as sess:", run)]
    if draft.session == "supervisor":
        opening = "with supervisor.managed_session() as sess:"
        return [*build, "", "supervisor = tf.train.Supervisor()", *nest(opening, run)]
    run = _initializers(draft) + _with_threads(draft, run)
    if draft.session in ("assigned", "interactive"):
        kind = "Session" if draft.session == "assigned" else "InteractiveSession"
        return [*build, "", f"sess = tf.{kind}()", *run, "sess.close()"]
    arguments = ""
    if draft.session == "graph":
        build, arguments = ["graph = tf.Graph()", *nest("with graph.as_default():", build)], "graph=graph"
    elif draft.session == "config":
        build, arguments = [*build, "config = tf.ConfigProto(allow_soft_placement=True)"], "config=config"
    return [*build, "", *nest(f"with tf.Session({arguments}) as sess:", run)]


def _script(draft, *blocks):
    helpers = [lines(text) for text in [IMPORTS, *draft.data_helpers, *draft.model_helpers, SHOW]]
    return {"main.py": helpers + [_spell(block) for block in blocks]}


def module_level(draft):
    return _script(draft, _in_session(draft, draft.build, draft.run))


def main_function(draft):
    body = _in_session(draft, draft.build, draft.run)
    if draft.choose("app.run", False, True):
        return _script(draft, nest("def main(_):", body), [MAIN_GUARD[0], "    tf.app.run()"])
    return _script(draft, nest("def main():", body), MAIN_GUARD)


def _builder_and_main(draft):
    names = _needed(draft)
    if draft.choose("returned as", "tuple", "dict") == "tuple":
        result = target = ", ".join(names)
        run = draft.run
    else:
        result, target = "{" + ", ".join(f'"{name}": {name}' for name in names) + "}", "ops"
        run = _spell(draft.run, names, 'ops["{}"]')
    main = nest("def main():", _in_session(draft, [f"{target} = build_graph()"], run))
    return _spell(nest("def build_graph():", [*draft.build, f"return {result}"])), _spell(main)


def builder(draft):
    return _script(draft, *_builder_and_main(draft), MAIN_GUARD)


def _class_and_main(draft):
    names = _needed(draft)
    model = nest("class Model(object):", nest("def __init__(self):", _spell(draft.build, names, "self.{}")))
    main = nest("def main():", _in_session(draft, ["model = Model()"], _spell(draft.run, names, "model.{}")))
    return model, _spell(main)


def model_class(draft):
    return _script(draft, *_class_and_main(draft), MAIN_GUARD)


def trainer_class(draft):
    """The object owns a plain Session, so other kinds of Session get the model class."""
    if draft.session not in ("assigned", "interactive", "config"):
        draft.choices["layout"] = model_class.__name__
        return model_class(draft)
    kind = "InteractiveSession" if draft.session == "interactive" else "Session"
    methods = [
        *nest("def __init__(self):", ["self._build()", f"$sess = tf.{kind}()", *_initializers(draft)]),
        "",
        *nest("def _build(self):", draft.build),
        "",
        *nest("def fit(self):", _with_threads(draft, draft.run)),
    ]
    trainer = nest("class Trainer:", _spell(methods, ["sess", *_needed(draft)], "self.{}"))
    return _script(draft, trainer, ["trainer = Trainer()", "trainer.fit()"])


def session_helper(draft):
    call = f"fit({', '.join(['sess', *_needed(draft)])})"
    return _script(draft, nest(f"def {call}:", draft.run), _in_session(draft, draft.build, [call]))


def several_files(draft):
    model, main = draft.choose("model file", _builder_and_main, _class_and_main)(draft)
    data = [lines(text) for text in draft.data_helpers]
    model = [*map(lines, draft.model_helpers), model]
    return {
        "data.py": [lines(IMPORTS), *data],
        "model.py": [lines(IMPORTS) + _import("data", data, model), *model],
        "main.py": [
            [*lines(IMPORTS), *_import("data", data, [main]), *_import("model", model, [main])],
            lines(SHOW),
            main,
            MAIN_GUARD,
        ],
    }


def _import(module, blocks, users):
    """The import, if any, that gives the users what they need from the module's blocks."""
    defined = re.findall(r"^(?:def |class )?(\w+)", "\n".join(sum(blocks, [])), re.MULTILINE)
    used = set(re.findall(r"\w+", "\n".join(sum(users, []))))
    names = [name for name in defined if name in used]
    return [f"from {module} import {', '.join(names)}"] if names else []
