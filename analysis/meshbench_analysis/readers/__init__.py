"""Turns stored results into campaigns. A reader is a module with `is_at` and `read`."""

from meshbench_analysis.readers.discovery import read_campaigns

__all__ = ["read_campaigns"]
