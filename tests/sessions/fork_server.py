"""Import TensorFlow once, then run each program that stdin names in a fork. Runs on Python 3.7 too.

No op runs before the fork, so each program starts TensorFlow's threads and state afresh.
"""

import json
import os
import runpy
import signal
import sys
import traceback

import tensorflow as tf

SECONDS = 120


def run(folder, is_original):
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, name in (1, "stdout.txt"), (2, "stderr.txt"):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    signal.alarm(SECONDS)
    sys.path[0], sys.argv = folder, ["main.py"]
    try:
        if is_original:
            tf.compat.v1.disable_v2_behavior()
        runpy.run_path(os.path.join(folder, "main.py"), run_name="__main__")
    except SystemExit as stop:
        return int(bool(stop.code))
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve():
    tf.keras.layers  # noqa: B018  (loads Keras, which every fork would otherwise do again)
    for line in sys.stdin:
        child = os.fork()
        if not child:
            status = run(*json.loads(line))
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
        print(os.waitpid(child, 0)[1], flush=True)


if __name__ == "__main__":
    serve()
