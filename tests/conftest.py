import os

# A bug in a rule must fail the test, not become a finding.
os.environ.setdefault("TF1MIGRATE_DEBUG", "1")
