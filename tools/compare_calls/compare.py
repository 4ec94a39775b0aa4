"""Run the stateless symbols on TF 1.15 and, migrated, on TF2, over ranks, dtypes and optional arguments.

python tools/compare_calls/compare.py TF1_PYTHON [SYMBOL...]
"""

import ast
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tf1migrate.catalog.symbols import Kind, lookup, spellings
from tf1migrate.codemods.calls.dispatch import load_handlers
from tf1migrate.codemods.calls.use import HANDLERS
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate, write

_SIDE = Path(__file__).with_name("side.py")
_START = "# tf1migrate: dialect=tf1\nimport tensorflow as tf\n"


def stateless_symbols():
    """One spelling of each that the catalogue or a rule may make native."""
    load_handlers()
    symbols = (lookup(name) for name in spellings())
    handled = {symbol.name for symbol in map(lookup, HANDLERS) if symbol}
    pure = (s for s in symbols if s.kind is Kind.PURE and s.parameters and (s.native or s.name in handled))
    return sorted({s.name for s in pure if not s.name.startswith(("raw_ops.", "python.", "keras."))})


def on_side(python, jobs, folder):
    # Importing TensorFlow 2 sets TF2_BEHAVIOR for the whole process, and TensorFlow 1.15 obeys it.
    environment = {k: v for k, v in os.environ.items() if k != "TF2_BEHAVIOR"} | {"PYTHONPATH": str(folder)}
    options = {"capture_output": True, "text": True, "check": True, "env": environment, "cwd": folder}
    return json.loads(subprocess.run([python, _SIDE], input=json.dumps(jobs), **options).stdout)


def migrated(recorded, folder):
    """Each symbol's imports and calls, less the calls that are not native."""
    for symbol, calls in recorded.items():
        body = "".join(f"def f{number}():\n    return {call}\n" for number, call in enumerate(calls))
        (folder / f"{symbol.replace('.', '_')}_calls.py").write_text(_START + body)
    write(migrate([folder], Options()))
    jobs = {}
    for symbol, calls in recorded.items():
        body = ast.parse((folder / f"{symbol.replace('.', '_')}_calls.py").read_text()).body
        imports = [ast.unparse(s) for s in body if isinstance(s, ast.Import | ast.ImportFrom)]
        new = [ast.unparse(s.body[0].value) for s in body if isinstance(s, ast.FunctionDef)]
        pairs = {old: code for old, code in zip(calls, new, strict=True) if _is_native(code)}
        jobs[symbol] = {"imports": "\n".join(imports), "calls": list(pairs.values()), "old": list(pairs)}
    return jobs


def _is_native(code):
    return not any(word in code for word in ("compat.v1", "slim.", "contrib."))


def is_same(old, new):
    if isinstance(old, list) or isinstance(new, list):
        return type(old) is type(new) and len(old) == len(new) and all(map(is_same, old, new))
    if "sparse" in old and "sparse" in new:
        return is_same(old["sparse"], new["sparse"])
    if old.get("dtype", "string") == "string" or any(old[key] != new.get(key) for key in ("dtype", "shape")):
        return old == new
    return np.allclose(old["values"], new["values"], rtol=1e-3, atol=1e-4, equal_nan=True)


def compare(tf1_python, symbols):
    """Each native call as (symbol, old code, new code, old result, new result)."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        found = on_side(tf1_python, {symbol: symbol for symbol in symbols}, folder)
        recorded = {symbol: calls for symbol, calls in found.items() if calls}
        jobs = migrated(recorded, folder)
        results = on_side(sys.executable, jobs, folder)
    for symbol, job in jobs.items():
        news = results[symbol] or [{"error": "the process died"}] * len(job["old"])
        for old, code, new in zip(job["old"], job["calls"], news, strict=True):
            yield symbol, old, code, recorded[symbol][old], new


def main(tf1_python, *symbols):
    symbols = symbols or stateless_symbols()
    rows = list(compare(tf1_python, symbols))
    different = [row for row in rows if not is_same(*row[3:])]
    for _, old, code, before, after in different:
        print(f"{old}\n  as  {code}\n  was {str(before)[:200]}\n  is  {str(after)[:200]}")
    untried = sorted(set(symbols) - {row[0] for row in rows})
    print(f"no native call was found for: {' '.join(untried)}")
    print(f"{len(rows)} calls of {len(symbols) - len(untried)} symbols; {len(different)} differ")
    return bool(different)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
