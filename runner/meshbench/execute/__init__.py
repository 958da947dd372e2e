"""Runs a plan's blocks on a testbed, and gathers the evidence around each attempt."""
