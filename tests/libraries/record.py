"""Record what the programs print on the old releases: `python record.py PYTHON2 PYTHON37 [NAME...]`.

Both need TensorFlow 1.15. Python 3.7 also needs Keras 2.2.4, NumPy 1.18, SciPy 1.2, Pillow 8, pandas 1.1,
scikit-learn 0.24 and PyYAML 5. A program named `tf_1_14_*` needs that release, and is recorded only if named.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).resolve().with_name("programs")

if __name__ == "__main__":
    python2, python37, *names = sys.argv[1:]
    for program in sorted(PROGRAMS.glob("*.txt")):
        if program.stem in names or not names and not program.stem.startswith("tf_1_14"):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "main.py").write_bytes(program.read_bytes())
                python = python2 if program.stem.startswith("python2") else python37
                program.with_suffix(".out").write_bytes(
                    subprocess.check_output([python, "main.py"], cwd=folder)
                )
