"""Trials, their cells, and the tidy tables that everything else is computed from."""
