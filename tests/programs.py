"""The smallest program of each verdict, and a real git, for tests of what surrounds the rules."""

import subprocess

OLD = b"import tensorflow as tf\n\nprint(tf.log(2.0))\n"
NEW = b"import tensorflow as tf\n\nprint(tf.math.log(2.0))\n"
BLOCKED = b"import tensorflow as tf\n\nprint($)\n"  # blocked, and left as it is
CRF = b"import tensorflow as tf\ndef f(x, y, n):\n    return tf.contrib.crf.crf_decode(x, y, n)\n"


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def git(folder, *arguments, stdin=None):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def repository(folder, files):
    save(folder, files).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    if files:
        git(folder, "add", "--all", "--force")
        git(folder, "commit", "--quiet", "--message=Start")
    return folder
