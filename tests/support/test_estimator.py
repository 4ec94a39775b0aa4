"""The Estimator of tf1_support against TensorFlow 1.15's."""

import os
import subprocess
from textwrap import dedent

import pytest

MODEL = """
# tf1migrate: ignore-file[store]
import os, tempfile
FOLDER = tempfile.mkdtemp()
X, Y = probe.values("x", 12, 3), probe.values("y", 12, 1)

def input_fn(params):
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(params.get("batch_size", 4))

def endless(params):
    return input_fn(params).repeat()

def parts(features, labels, mode):
    w = tf.get_variable("w", initializer=probe.values("w", 3, 1), use_resource=True)
    out = tf.matmul(features["x"], w)
    loss = None if labels is None else tf.losses.mean_squared_error(labels, out)
    step = None
    if mode == tf.estimator.ModeKeys.TRAIN:
        step = tf.train.AdamOptimizer(0.05).minimize(loss, tf.train.get_global_step())
    return out, loss, step

def model_fn(features, labels, mode):
    out, loss, step = parts(features, labels, mode)
    metrics = None if labels is None else {"mae": tf.metrics.mean_absolute_error(labels, out)}
    return tf.estimator.EstimatorSpec(mode, {"out": out, "twice": 2 * out}, loss, step, metrics)

def show(label, values):
    for name in sorted(values):
        probe.show(label + " " + name, values[name])

def state(model):
    show("saved", {name: model.get_variable_value(name) for name in model.get_variable_names()})
    print(sorted(name for name in os.listdir(model.model_dir) if name.endswith(".index")))

def serve():
    x = tf.placeholder(tf.float32, [None, 3])
    return tf.estimator.export.ServingInputReceiver({"x": x}, x)
"""


def with_model(program):
    return MODEL + dedent(program)


def test_train_evaluate_predict_and_warm_start(same_on_both):
    migration = same_on_both(
        with_model("""
        import functools

        class Counter(tf.estimator.SessionRunHook):
            runs = 0
            def after_run(self, context, values):
                self.runs += 1
            def end(self, session):
                print("ran", self.runs)

        config = tf.estimator.RunConfig(FOLDER, save_checkpoints_secs=9).replace(
            save_checkpoints_steps=2, keep_checkpoint_max=4)
        print(config.save_checkpoints_secs, config.is_chief, config.task_type, config.num_worker_replicas)
        model = tf.estimator.Estimator(model_fn, config=config)
        show("untrained", model.evaluate(input_fn))
        model.train(input_fn, [Counter()]).train(endless, [Counter()], steps=2)
        model.train(endless, [Counter()], max_steps=8).train(endless, [Counter()], max_steps=8)
        state(model)
        show("two", model.evaluate(endless, 2, [Counter()], os.path.join(FOLDER, "model.ckpt-5"), "old"))
        for row in model.predict(functools.partial(input_fn, params={"batch_size": 5}), ["twice"]):
            show("row", row)
        print([len(batch["out"]) for batch in model.predict(input_fn, yield_single_examples=False)])

        def keras_metric(labels, predictions):
            metric = tf.keras.metrics.Mean()
            metric.update_state(predictions["out"] - labels)
            return {"bias": metric}

        warm = tf.estimator.Estimator(model_fn, warm_start_from=FOLDER)
        warm = tf.estimator.add_metrics(warm, keras_metric)
        show("warm", warm.evaluate(input_fn))
        state(warm.train(endless, steps=1))
        for wrong in ({"steps": 0}, {"steps": 1, "max_steps": 20}):
            try:
                model.train(endless, **wrong)
            except ValueError:
                print("refused")
        """)
    )
    assert "disable_v2_behavior()" in migration.text and "TF_USE_LEGACY_KERAS" in migration.text


def test_train_and_evaluate_with_exporters_and_early_stopping(same_on_both):
    same_on_both(
        with_model("""
        config = tf.estimator.RunConfig(save_checkpoints_steps=3)
        model = tf.estimator.Estimator(model_fn, FOLDER, config)
        exporters = [
            tf.estimator.LatestExporter("latest", serve, {"a/b.txt": __file__}, exports_to_keep=1),
            tf.estimator.FinalExporter("final", serve),
            tf.estimator.BestExporter("best", serve),
        ]
        metrics, exports = tf.estimator.train_and_evaluate(
            model,
            tf.estimator.TrainSpec(endless, max_steps=6),
            tf.estimator.EvalSpec(input_fn, exporters=exporters, throttle_secs=0),
        )
        show("last", metrics)
        for name in ("latest", "final", "best"):
            print(name, len(os.listdir(os.path.join(FOLDER, "export", name))))
        print(type(exports[0]), sorted(os.listdir(exports[0])))
        show("served", tf.contrib.predictor.from_saved_model(exports[1])({"input": X}))
        show("direct", tf.contrib.predictor.from_estimator(model, serve)({"input": X}))
        state(tf.estimator.Estimator(model_fn, warm_start_from=exports[1]).train(input_fn, steps=1))

        stopping = tf.estimator.experimental
        often = {"run_every_secs": None, "run_every_steps": 1}
        for hook in [
            stopping.stop_if_no_increase_hook(model, "loss", 3, **often),
            stopping.stop_if_no_decrease_hook(model, "loss", 3, **often),
            stopping.stop_if_higher_hook(model, "mae", 0.0, **often),
            stopping.stop_if_lower_hook(model, "mae", 9.0, min_steps=7, **often),
        ]:
            state(tf.estimator.Estimator(model_fn).train(endless, [hook], steps=3))
        """)
    )


def test_tpu_estimator_off_a_tpu(same_on_both):
    migration = same_on_both(
        with_model("""
        from tensorflow.contrib.tpu.python.tpu import tpu_config
        from tensorflow.python.estimator.export.export_output import PredictOutput

        def tpu_model_fn(features, labels, mode, params):
            print(mode, sorted(params.items()))
            out, loss, step = parts(features, labels, mode)
            if params["use_tpu"]:
                tf.contrib.tpu.CrossShardOptimizer(None)
            metrics = (lambda a: {"mean": tf.metrics.mean(a)}, [out])
            calls = (lambda a: tf.py_func(lambda v: print("host", len(v)), [a], []), {"a": out})
            return tf.contrib.tpu.TPUEstimatorSpec(
                mode, out, loss, step, metrics, {"it": PredictOutput(out)}, tf.train.Scaffold, calls)

        resolver = tf.contrib.cluster_resolver.TPUClusterResolver("a") if os.environ.get("NO_TPU") else None
        per_host = tpu_config.InputPipelineConfig.PER_HOST_V2
        config = tf.contrib.tpu.RunConfig(
            cluster=resolver, master=None, model_dir=FOLDER,
            tpu_config=tf.contrib.tpu.TPUConfig(100, per_host_input_for_training=per_host))
        model = tf.contrib.tpu.TPUEstimator(
            tpu_model_fn, config=config, use_tpu=False, train_batch_size=6, eval_batch_size=5,
            params={"mine": 1}, export_to_tpu=False)
        state(model.train(endless, max_steps=3))
        show("metrics", model.evaluate(input_fn))
        probe.show("rows", list(model.predict(input_fn)))
        folder = model.export_savedmodel(os.path.join(FOLDER, "export"), serve)
        show("served", tf.contrib.predictor.from_saved_model(folder, "it")({"input": X}))
        """)
    )
    assert "TF_USE_LEGACY_KERAS" not in migration.text


def test_array_inputs_and_contrib_extensions(same_on_both):
    same_on_both(
        with_model("""
        def clipped(features, labels, mode):
            out, _, _ = parts(features, None, "infer")
            optimizer = tf.train.MomentumOptimizer(0.5, 0.9)
            optimizer = tf.contrib.estimator.clip_gradients_by_norm(optimizer, 0.01)
            head = tf.contrib.estimator.regression_head()
            return head.create_estimator_spec(
                features, mode, out, labels, tf.contrib.estimator.TowerOptimizer(optimizer),
                regularization_losses=[tf.reduce_sum(out) ** 2])

        arrays = {"x": X, "id": np.array(list("abcdefghijkl"))}
        feed = tf.estimator.inputs.numpy_input_fn(arrays, Y, 5, 2, shuffle=False)
        model = tf.estimator.Estimator(
            tf.contrib.estimator.replicate_model_fn(clipped),
            config=tf.contrib.learn.RunConfig(model_dir=FOLDER, save_checkpoints_steps=4))
        state(model.train(feed))
        show("metrics", model.evaluate(feed))
        for row in tf.contrib.estimator.forward_features(model, "id").predict(feed):
            show("row", row)

        def echo(features, mode):
            print(features.shape.as_list(), features.dtype.name)
            return tf.estimator.EstimatorSpec(mode, features)

        rows = tf.estimator.Estimator(echo).predict
        print(sorted(map(int, rows(tf.estimator.inputs.numpy_input_fn(np.arange(7), None, 3, 2, True)))))
        print(next(rows(tf.estimator.inputs.numpy_input_fn(np.ones([2, 1]), None, 3, None, False))))
        """)
    )


def test_experiment(same_on_both):
    same_on_both(
        with_model("""
        from tensorflow.contrib.learn.python.learn import learn_runner

        def experiment(run_config, hparams):
            model = tf.estimator.Estimator(model_fn, config=run_config)
            hooks = tf.contrib.learn.monitors.replace_monitors_with_hooks(None, model)
            return tf.contrib.learn.Experiment(
                model, endless, input_fn, train_steps=hparams.steps, train_monitors=hooks,
                train_steps_per_iteration=2)

        config = tf.contrib.learn.RunConfig(model_dir=FOLDER)
        for schedule, steps in [(None, 2), ("continuous_train_and_eval", 3)]:
            hparams = tf.contrib.training.HParams(steps=steps)
            show("last", learn_runner.run(experiment, None, schedule, config, hparams)[0])
        for name in ("eval", "eval_one_pass"):
            [path] = tf.gfile.Glob(os.path.join(FOLDER, name, "events*"))
            events = tf.train.summary_iterator(path)
            print(sorted({(e.step, value.tag) for e in events for value in e.summary.value}))
        """)
    )


def test_data_frames(same_on_both):
    if subprocess.run([os.environ["TF1_PYTHON"], "-c", "import pandas"], capture_output=True).returncode:
        pytest.skip("TF1_PYTHON has no pandas")
    same_on_both("""
        import pandas as pd

        frame = pd.DataFrame({"n": [3, 1, 2], "f": [0.5, 1.5, 2.5], "s": ["a", "b", "c"]}, index=[7, 5, 6])

        def model_fn(features, mode):
            return tf.estimator.EstimatorSpec(mode, features)

        for labels in (frame["n"], frame[["n", "f"]]):
            feed = tf.estimator.inputs.pandas_input_fn(frame, labels, 2, 2, shuffle=False)

            def both():
                features, targets = feed()
                return dict(features, label=tf.nest.flatten(targets)[0])

            for batch in tf.estimator.Estimator(model_fn).predict(both, yield_single_examples=False):
                print([(name, batch[name].dtype.name, batch[name].tolist()) for name in sorted(batch)])
    """)
