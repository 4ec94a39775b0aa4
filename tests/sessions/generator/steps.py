"""The loops that run the graph, and the shapes of their fetches."""

from tests.sessions.generator.draft import nest


def add_runs(draft, source):
    step = [*source.before_step, *_step(draft, source.feeds + draft.feeds), *draft.after_step]
    epoch = [*source.before_epoch, *_batches(draft, source, step), *source.validation, *draft.after_epoch]
    draft.run = [
        *source.before_loops,
        *nest(f"for epoch in range({source.epochs}):", epoch),
        *draft.at_end,
        f'show("bias", {draft.evaluate("last", "$bias")})',
    ]


def _batches(draft, source, step):
    if source.batches:
        return nest(f"for step in range({source.batches}):", step)
    caught = "except tf.errors.OutOfRangeError:"
    if draft.choose("try", "around the loop", "in the loop") == "around the loop":
        return nest("try:", nest("while True:", step)) + nest(caught, ['print("end of data")'])
    return nest("while True:", nest("try:", step) + nest(caught, ["break"]))


def _step(draft, feeds):
    before, feed = [], ""
    if feeds:
        items = "{" + ", ".join(feeds) + "}"
        how = draft.choose("feed", "keyword", "positional", "named")
        before = [f"feed = {items}"] if how == "named" else []
        feed = {"keyword": f", feed_dict={items}", "positional": f", {items}", "named": ", feed_dict=feed"}[
            how
        ]
    fetches = draft.fetches
    listed = ", ".join(fetches)
    shape = draft.choose("fetches", "unpacked", "unpacked", "list", "named", "dict", "nested", "indexed")
    if shape == "unpacked":
        names = ["_" if fetch == "$train_op" else f"{fetch[1:]}_value" for fetch in fetches]
        shown = ", ".join(name for name in names if name != "_")
        run = f"$sess.run({listed if len(fetches) == 1 else f'[{listed}]'}{feed})"
        return [*before, f"{', '.join(names)} = {run}", f'show("step", {shown})']
    if shape == "named":
        return [*before, f"wanted = [{listed}]", f'show("step", $sess.run(wanted{feed}))']
    if shape == "indexed":
        return [*before, f'show("step", $sess.run([{listed}]{feed})[-1])']
    structure = {
        "list": f"[{listed}]",
        "dict": "{" + ", ".join(f'"{fetch[1:]}": {fetch}' for fetch in fetches) + "}",
        "nested": f'([{listed}], {{"targets": $y}})',
    }[shape]
    return [*before, f"results = $sess.run({structure}{feed})", 'show("step", results)']
