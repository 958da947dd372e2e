"""Turns stored results into campaigns. A reader is a module with `is_at` and `read`."""
