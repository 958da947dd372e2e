"""One VPN on a testbed: its keys, start, readiness, paths and stop."""
