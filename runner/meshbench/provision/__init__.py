"""Installs VPNs, deploys real hosts, and starts a new module."""
