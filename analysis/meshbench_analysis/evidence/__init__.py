"""Decides whether one set of trials differs from another, for every command that says so."""
