"""Reads the Nix declarations into the model."""
