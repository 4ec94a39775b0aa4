"""State beside the model. No run reads a variable that it also writes, unless a dependency orders the two."""

from tests.sessions.generator.draft import lines


def add_extras(draft):
    extras = counter, running_total, ordered, shrink, fed_assign, metric, table, reset_all, checkpoint
    extras += saved_names, resumed, noise, paired_noise, split
    for extra in extras:
        if draft.choose(extra.__name__, True, False, False, False, False):
            extra(draft)


def counter(draft):
    update = draft.choose("count", "tf.assign_add($count, 1)", "tf.assign($count, $count + 1)")
    draft.add(f"$count = tf.Variable(0, trainable=False)\n$count_up = {update}")
    if draft.runs_dry or draft.choose("counted", "apart", "in the step") == "apart":
        draft.after_step.append("$sess.run($count_up)")
    else:
        draft.fetches.append("$count_up")
    draft.after_epoch.append(f'show("count", {draft.evaluate("count value", "$count")})')
    if draft.choose("count reset", False, True):
        draft.after_epoch.append("$sess.run($count.initializer)")


def running_total(draft):
    draft.add("""
        $total = tf.Variable(0.0, trainable=False)
        seen = tf.Variable(0, trainable=False)
        row_count = tf.reduce_sum(tf.cast($y < 9, tf.int32))
        $accumulate = tf.group($total.assign_add($loss), seen.assign_add(row_count))
        $average = $total / tf.cast(seen, tf.float32)
        $clear = tf.variables_initializer([$total, seen])
    """)
    draft.fetches.append("$accumulate")
    draft.after_epoch += ['show("average", $sess.run([$total, $average]))', "$sess.run($clear)"]


def ordered(draft):
    if draft.runs_dry:
        return
    draft.add("""
        $calls = tf.Variable(1.0, trainable=False)
        with tf.control_dependencies([tf.assign($calls, $calls * 2)]):
            $doubled_loss = 2 * tf.identity($loss)  # counts its own runs
    """)
    draft.fetches.append("$doubled_loss")
    draft.at_end.append('show("calls", $sess.run($calls))')


def shrink(draft):
    draft.add("$shrink = [tf.assign(variable, variable * 0.9) for variable in tf.trainable_variables()]")
    draft.after_epoch.append("$sess.run($shrink)")


def fed_assign(draft):
    draft.add("$new_bias = tf.placeholder(tf.float32, [1])\n$set_bias = $bias.assign($new_bias)")
    draft.after_epoch.append('show("set", $sess.run($set_bias, {$new_bias: [epoch]}))')


def metric(draft):
    draft.has_locals = True
    call = draft.choose("measure", "mean($loss)", "accuracy($y > 0.3, $prediction > 0.3)")
    draft.add(f"$measure, $measure_update = tf.metrics.{call}")
    draft.fetches.append("$measure_update")
    draft.after_epoch.append('show("measure", $sess.run($measure))')
    if not draft.has_queues and draft.choose("measure reset", False, True):
        draft.add("$reset_measure = tf.local_variables_initializer()")
        draft.after_epoch.append("$sess.run($reset_measure)")


def table(draft):
    draft.has_tables = True
    draft.add("""
        words = tf.lookup.KeyValueTensorInitializer(["low", "high"], [3, 7])
        $word_id = tf.lookup.StaticHashTable(words, -1).lookup(tf.constant(["high", "none"]))
    """)
    draft.at_end.append('show("ids", $sess.run($word_id))')


def reset_all(draft):
    draft.add("$start_over = tf.global_variables_initializer()")
    draft.at_end += ['show("trained bias", $sess.run($bias))', "$sess.run($start_over)"]


def checkpoint(draft):
    if draft.session in ("monitored", "supervisor"):
        return
    draft.add("$saver = tf.train.Saver()\n$spoil = tf.assign($bias, [9.0])")
    draft.at_end += lines("""
        saved = $saver.save($sess, "./model.ckpt")
        $sess.run($spoil)
        $saver.restore($sess, saved)
    """)


def saved_names(draft):
    if draft.session in ("monitored", "supervisor"):
        return
    chosen = draft.choose("saved", "", "tf.global_variables(), ", "tf.trainable_variables(), ")
    draft.add(f"$keeper = tf.train.Saver({chosen}max_to_keep=1)")
    draft.after_epoch.append('kept = $keeper.save($sess, "kept/model", global_step=epoch)')
    draft.at_end += lines("""
        for name, _ in tf.train.list_variables(kept):
            show(name, np.asarray(tf.train.load_variable(kept, name)))
        print([str(path) for path in tf.train.get_checkpoint_state("kept").all_model_checkpoint_paths])
    """)


def resumed(draft):
    """The second epoch goes on from the first one's checkpoint, and not from what spoiled it."""
    if draft.session in ("monitored", "supervisor"):
        return
    draft.add("$resumer = tf.train.Saver()\n$forget = tf.assign($bias, [-9.0])")
    draft.after_epoch += lines("""
        $resumer.save($sess, "resumed/model")
        $sess.run($forget)
        $resumer.restore($sess, tf.train.latest_checkpoint("resumed"))
    """)


def noise(draft):
    """Only relations between the numbers are printed."""
    if draft.choose("graph seed", False, True):
        draft.build.insert(0, "tf.set_random_seed(3)")
    draft.add(f"""
        $noise = tf.random_normal([3]{draft.choose("op seed", "", ", seed=5")})
        first_draw = tf.Variable(tf.truncated_normal([2], seed=8), trainable=False)
        $same_draws = tf.equal(first_draw, tf.Variable(tf.truncated_normal([2], seed=8), trainable=False))
    """)
    draft.at_end += lines("""
        print(len({tuple($sess.run($noise)) for _ in range(3)}), "draws")
        show("one seed", $sess.run($same_draws))
    """)


def paired_noise(draft):
    if draft.choose("pairs", False, False, True):
        draft.add("$gap = tf.random_uniform([2], seed=1) - tf.random_uniform([2], seed=1)")
        draft.after_epoch.append('show("gap", $sess.run($gap))')


def split(draft):
    ending = draft.choose("split", "", ".repeat()")
    draft.add(f"""
        shuffled = tf.data.Dataset.range(12).shuffle(12, seed=4)
        $held_out = shuffled.take(4){ending}.batch(4).make_one_shot_iterator().get_next()
        $kept_in = shuffled.skip(4){ending}.batch(8).make_one_shot_iterator().get_next()
    """)
    draft.at_end.append("print(len({*$sess.run($held_out), *$sess.run($kept_in)}), 'rows')")
