"""`python landlock.py FOLDER COMMAND...` runs a command that can write only under FOLDER."""

from __future__ import annotations

import ctypes
import os
import struct
import sys

# From <linux/landlock.h>. The system calls have these numbers on all machines that TensorFlow runs on.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE = 1 << 1
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_REFER = 1 << 13
_TRUNCATE = 1 << 14  # Kernels before 6.2 lack it, and so refuse the whole ruleset.
_ALL_WRITES = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | _TRUNCATE
_SINKS = ("/dev/null", "/dev/zero", "/dev/full")


def restrict_writes(folder: str) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def call(function: str, *arguments: int | bytes) -> int:
        words = (ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)
        result = int(getattr(libc, function)(*words))
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    handled = struct.pack("=Q", _ALL_WRITES)
    ruleset = call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    allowed = {folder: _ALL_WRITES} | dict.fromkeys(filter(os.path.exists, _SINKS), _WRITE_FILE | _TRUNCATE)
    for path, rights in allowed.items():
        rule = struct.pack("=Qi", rights, os.open(path, os.O_RDONLY))
        call("syscall", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, ruleset, 0)


if __name__ == "__main__":
    restrict_writes(sys.argv[1])
    os.execv(sys.argv[2], sys.argv[2:])
