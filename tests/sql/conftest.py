from importlib.util import find_spec
from shutil import which

# The stored answers are checked against Spark itself where it can run.
collect_ignore = [] if find_spec("pyspark") and which("java") else ["test_live.py"]
