"""`meshbench compare`."""

from meshbench_analysis.compare.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
