"""Move TensorFlow 1 code to native TensorFlow 2.

The names in `__all__`, and `libcst_command.MigrateCommand`, are public. All else may change.
"""

from tf1migrate.api import Cause, File, Finding, Migration, Program, migrate, migrate_source

__version__ = "0.2.0"
__all__ = ["Cause", "File", "Finding", "Migration", "Program", "__version__", "migrate", "migrate_source"]
