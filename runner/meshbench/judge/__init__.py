"""Whether an attempt counts, from its record alone."""
