"""Errors that end a command with a message and an exit status, never a traceback."""

INTERRUPTED = 130


class MeshbenchError(Exception):
    """The message names the cause and the remedy."""

    exit_status = 1


class BadInputError(MeshbenchError):
    exit_status = 2


class MissingRequirementError(MeshbenchError):
    """A machine lacks a program, a permission or a kernel feature."""

    exit_status = 3


class HostError(MeshbenchError):
    """A host did not do as it was told. During a run this fails trials, not the run."""


class StoppedError(Exception):
    """The run is ending, and its other labs are to record nothing more."""
