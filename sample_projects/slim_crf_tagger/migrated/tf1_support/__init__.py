# Written by tf1migrate. Once edited, this file is never overwritten. Digest: 466a7fcacc60
"""What this project uses of TensorFlow 1 and TensorFlow 2 has dropped."""

import pkgutil

# Two copies of this package on sys.path act as one, so neither hides the other's modules.
__path__ = pkgutil.extend_path(__path__, __name__)
