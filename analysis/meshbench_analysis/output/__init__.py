"""Drafts, and the files that are ours to replace."""
