"""Models and their training. Each model defines `prediction`, [n, 1], and a variable `bias` that it adds."""

RAMP = """
def ramp(rows, columns):
    return np.cos(np.arange(rows * columns, dtype=np.float32)).reshape(rows, columns) / 2
"""


def add_model(draft):
    draft.model_helpers.append(RAMP)
    draft.add('$bias = tf.Variable([0.1], name="bias")')
    draft.choose("model", inline, variable_helpers, layer_helper, shared_scope, layers, loop, lists)(draft)
    if draft.choose("has embedding", False, False, True):
        _add_embedding(draft)
    loss = draft.choose(
        "loss",
        "tf.reduce_mean(tf.square($prediction - $y))",
        "tf.reduce_sum(tf.pow($prediction - $y, 2)) / 6",
        "tf.losses.mean_squared_error($y, $prediction)",
        "tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=tf.sigmoid($y), logits=$prediction))",
    )
    draft.add(f"$loss = {loss}")


def _add_embedding(draft):
    """Each batch looks up other rows, some of them twice, so the gradient is sparse."""
    rows = draft.choose(
        "lookup",
        "tf.nn.embedding_lookup(embedding, ids)",
        "tf.gather(tf.identity(embedding), ids)",
        "tf.nn.embedding_lookup(tf.concat([tf.zeros([1, 1]), embedding], 0), ids)",
    )
    draft.add(f"""
        embedding = tf.get_variable("embedding", initializer=ramp(6, 1))
        ids = tf.cast(2.5 + 2.5 * $x[:, 0], tf.int32)
        $prediction = $prediction + {rows}
    """)


def inline(draft):
    draft.add("""
        # a linear model
        weights = tf.Variable(ramp(3, 1), name="weights")
        $prediction = tf.matmul($x, weights) + $bias
    """)


def variable_helpers(draft):
    draft.model_helpers.append("""
        def weight_variable(rows, columns):
            initial = tf.constant(ramp(rows, columns))
            return tf.Variable(initial)
    """)
    draft.add("""
        first = weight_variable(3, 4)
        hidden = tf.nn.tanh(tf.matmul($x, first))
        $prediction = tf.matmul(hidden, weight_variable(4, 1)) + $bias
    """)


def layer_helper(draft):
    draft.model_helpers.append("""
        def add_layer(inputs, rows, columns, activation=None):
            weights = tf.Variable(ramp(rows, columns))
            offsets = tf.Variable(tf.zeros([columns]) + 0.1)
            outputs = tf.matmul(inputs, weights) + offsets
            if activation is None:
                return outputs
            return activation(outputs)
    """)
    draft.add("""
        hidden = add_layer($x, 3, 4, activation=tf.nn.tanh)
        $prediction = add_layer(hidden, 4, 1) + $bias
    """)


def shared_scope(draft):
    reuse, first, second = draft.choose("reuse", ("reuse", "", ", reuse=True"), ("tf.AUTO_REUSE", "", ""))
    draft.model_helpers.append(f"""
        def tower(inputs, reuse=False):
            with tf.variable_scope("tower", reuse={reuse}):
                weights = tf.get_variable("weights", [3, 1], initializer=tf.constant_initializer(ramp(3, 1)))
                return tf.matmul(inputs, weights)
    """)
    draft.add(f"$prediction = tower($x{first}) - tower(tf.square($x){second}) + $bias")


def layers(draft):
    start = "kernel_initializer=tf.constant_initializer"
    draft.add(f"hidden = tf.layers.dense($x, 4, activation=tf.nn.tanh, {start}(ramp(3, 4)))")
    draft.add(f'$prediction = tf.layers.dense(hidden, 1, {start}(ramp(4, 1)), name="out") + $bias')


def loop(draft):
    layer = draft.choose(
        "layer in loop",
        "tf.tanh(tf.matmul(net, tf.Variable(ramp(rows, columns))))",
        'tf.matmul(net, tf.get_variable("w%d" % rows, initializer=ramp(rows, columns)))',
        "tf.layers.dense(net, columns, kernel_initializer=tf.constant_initializer(ramp(rows, columns)))",
    )
    draft.add(f"""
        net = $x
        for rows, columns in [(3, 4), (4, 2), (2, 1)]:
            net = {layer}
        $prediction = net + $bias
    """)


def lists(draft):
    draft.model_helpers.append("""
        def perceptron(inputs, weights):
            hidden = tf.nn.sigmoid(tf.matmul(inputs, weights["hidden"]))
            return tf.matmul(hidden, weights["out"])
    """)
    draft.add("""
        weights = {"hidden": tf.Variable(ramp(3, 2)), "out": tf.Variable(ramp(2, 1))}
        $prediction = tf.add(perceptron($x, weights), $bias)
    """)


def add_training(draft):
    optimizer = draft.choose(
        "optimizer",
        None,
        "GradientDescentOptimizer({})",
        "GradientDescentOptimizer(learning_rate={})",
        "MomentumOptimizer({}, 0.9)",
        "MomentumOptimizer({}, momentum=0.5, use_nesterov=True)",
        "AdamOptimizer({})",
        "AdagradOptimizer({})",
        "RMSPropOptimizer({})",
    )
    if optimizer is None:
        return
    rate = draft.choose(
        "rate",
        "0.05",
        "0.1",
        "fed",
        "variable",
        "tf.train.exponential_decay(0.1, $global_step, 2, 0.5, staircase=True)",
        "tf.train.piecewise_constant($global_step, [1, 3], [0.1, 0.05, 0.01])",
        "tf.train.polynomial_decay(0.1, $global_step, 4, 0.01)",
    )
    counting = ""
    if "$global_step" in rate or draft.choose("counts steps", False, True):
        step = draft.choose("step", "tf.train.get_or_create_global_step()", "tf.Variable(0, trainable=False)")
        draft.add(f"$global_step = {step}")
        draft.at_end.append(f'show("steps", {draft.evaluate("steps", "$global_step")})')
        counting = ", global_step=$global_step"
    _add_update(draft, "tf.train." + optimizer.format(_add_rate(draft, rate)), counting)
    draft.fetches.insert(0, "$train_op")


def _add_rate(draft, rate):
    if rate == "fed":
        draft.add("$rate = tf.placeholder(tf.float32, [])")
        draft.feeds.append("$rate: 0.1 / (1 + epoch)")
    elif rate == "variable":
        draft.add("$rate = tf.Variable(0.1, trainable=False)\n$halve_rate = tf.assign($rate, $rate / 2)")
        draft.after_epoch.append("$sess.run($halve_rate)")
    elif "$" in rate:
        draft.add(f"$rate = {rate}")
        draft.after_epoch.append('show("rate", $sess.run($rate))')
    else:
        return rate
    return "$rate"


def _add_update(draft, optimizer, counting):
    updates = {
        "minimize": f"$train_op = {optimizer}.minimize($loss{counting})",
        "var_list": f"""
            optimizer = {optimizer}
            $train_op = optimizer.minimize($loss, var_list=[$bias]{counting})
        """,
        "clip each": f"""
            optimizer = {optimizer}
            pairs = optimizer.compute_gradients($loss)
            clipped = [(tf.clip_by_value(gradient, -0.2, 0.2), variable) for gradient, variable in pairs]
            $train_op = optimizer.apply_gradients(clipped{counting})
        """,
        "clip together": f"""
            trainable = tf.trainable_variables()
            gradients, _ = tf.clip_by_global_norm(tf.gradients($loss, trainable), 0.5)
            $train_op = {optimizer}.apply_gradients(zip(gradients, trainable){counting})
        """,
    }
    draft.add(updates[draft.choose("update", "minimize", *updates)])
