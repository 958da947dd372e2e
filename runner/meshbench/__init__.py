"""The runner: reads the declarations, drives the hosts and writes run folders."""

__version__ = "0.5.0"
