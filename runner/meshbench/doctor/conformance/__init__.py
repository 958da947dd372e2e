"""The check that every VPN's module has to pass. docs/adding-a-vpn.md explains its rules."""
