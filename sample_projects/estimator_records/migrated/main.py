"""Trains ten more steps. `trained/` is what a first run on TensorFlow 1.15 left, less its graphs and logs."""

import itertools

from tf1_support import estimator_config, native_estimators

import data
import model

RECORDS = "examples.tfrecord"


def input_fn(mode):
    return data.input_fn(RECORDS, mode)


def main():
    data.write_records(RECORDS)
    config = estimator_config.RunConfig(model_dir="trained", keep_checkpoint_max=1)
    estimator = native_estimators.Estimator(model.model_fn, config=config, params={"width": 4})
    for train in (False, True):
        if train:
            estimator.train(input_fn, steps=10)
        scores = estimator.evaluate(input_fn)
        print("step %(global_step)d: loss %(loss).3f, accuracy %(accuracy).3f" % scores)
    for row in itertools.islice(estimator.predict(input_fn), 4):
        print("class %(class)d, score %(score).3f" % row)


if __name__ == "__main__":
    main()
