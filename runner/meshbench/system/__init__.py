"""Programs, and the hosts that run them."""
