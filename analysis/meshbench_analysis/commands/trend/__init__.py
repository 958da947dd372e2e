"""Follows each cell from one run to the next."""
