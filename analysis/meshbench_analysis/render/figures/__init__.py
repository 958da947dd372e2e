"""Print figures. Each kind is a function from a grid to a matplotlib figure."""
