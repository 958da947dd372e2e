import os

# Tests share the cores with each other. Those about a busy machine take this away.
os.environ["MESHBENCH_ALLOW_BUSY"] = "1"
