"""What `recovery` makes happen to the network: a file for each event."""
