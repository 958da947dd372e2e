"""Reads the raw results of the thesis's harness."""
