import pytest

# The gradients do not depend on the variables, so TF1's unordered reads cannot change the results.
MODEL = """
    opt = tf.contrib.opt

    def model():
        tf.reset_default_graph()
        dense = tf.get_variable("dense", [3], use_resource=RESOURCE)
        table = tf.get_variable("table", [4, 2], use_resource=RESOURCE)
        step = tf.train.get_or_create_global_step()
        count = tf.placeholder_with_default(1, [])
        rows = tf.gather(table, [count, 3, count]) * probe.values("rows", 3, 2)
        loss = tf.reduce_sum(dense * probe.values("x", 3) * tf.to_float(count + 1)) + tf.reduce_sum(rows)
        return loss, step, count

    def train(operation, count, then=lambda session: None):
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for variable in tf.trainable_variables():
                variable.load(probe.values(variable.op.name, *variable.shape.as_list()))
            for number in 0, 1, 0:
                session.run(operation, {count: number})
            then(session)
            for variable in sorted(tf.global_variables(), key=lambda variable: variable.name):
                probe.show(variable.name, session.run(variable))
"""


@pytest.mark.parametrize("resource", [False, True])
def test_slots_and_updates(same_on_both, resource):
    same_on_both(f"""{MODEL}
    RESOURCE = {resource}
    for make in [
        lambda: opt.LazyAdamOptimizer(0.1),
        lambda: opt.NadamOptimizer(0.1, beta1=0.8),
        lambda: opt.AdaMaxOptimizer(0.1, beta2=0.7),
        lambda: opt.AdamWOptimizer(0.05, 0.1),
        lambda: opt.MomentumWOptimizer(0.05, 0.1, 0.9, use_nesterov=True),
        lambda: opt.extend_with_decoupled_weight_decay(tf.train.AdagradOptimizer)(0.05, learning_rate=0.1),
        lambda: opt.LARSOptimizer(0.5, weight_decay=0.1, eeta=0.3),
        lambda: opt.LARSOptimizer(0.5, skip_list=["dense"], use_nesterov=True),
    ]:
        loss, step, count = model()
        train(make().minimize(loss, step), count)

    loss, step, count = model()
    some = opt.AdamWOptimizer(0.2)
    gradients = some.compute_gradients(loss)
    train(some.apply_gradients(gradients, decay_var_list=tf.trainable_variables()[:1]), count)
    loss, step, count = model()
    train(opt.AdamWOptimizer(0.2).minimize(loss, decay_var_list=tf.trainable_variables()[:1]), count)
    """)


def test_moving_averages_are_swapped_in_the_checkpoint(same_on_both):
    same_on_both(f"""{MODEL}
    RESOURCE = True
    loss, step, count = model()
    parts = tf.get_variable("parts", [4], partitioner=tf.fixed_size_partitioner(2), use_resource=True)
    averaging = opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(0.1), 0.5)
    operation = averaging.minimize(loss + tf.reduce_sum(parts), step)
    saver = averaging.swapping_saver()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for variable in tf.global_variables():
            variable.load(np.ones(variable.shape.as_list()))
        session.run(operation)
        path = saver.save(session, "./model")
    for name, _ in tf.train.list_variables(path):
        probe.show(name, tf.train.load_variable(path, name))
    """)


def test_scipy(same_on_both, tf1_has):
    tf1_has("scipy")
    pytest.importorskip("scipy")
    same_on_both("""
        a, b = tf.Variable([[1.0, 2.0]], dtype=tf.float64), tf.Variable(3.0, dtype=tf.float64)
        goal = tf.placeholder(tf.float64, [])
        loss = tf.reduce_sum(tf.square(a - goal)) + tf.square(b + 1)
        Interface = tf.contrib.opt.ScipyOptimizerInterface
        for interface in [
            Interface(loss, [a], options={"maxiter": 50}),
            Interface(loss, var_to_bounds={a: (0, [[1, 9]])}),
            Interface(loss, equalities=[b - 2], inequalities=[3 - a[0, 0]], method="SLSQP"),
        ]:
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
                losses, points = [], []
                interface.minimize(None, {goal: 5}, [loss], points.append, losses.append)
                probe.show("best", [losses[0], losses[-1], points[-1], session.run([a, b])])
    """)
