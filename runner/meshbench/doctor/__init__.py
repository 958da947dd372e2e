"""Checks of the machine, of a VPN's module and of the workloads' accuracy."""
