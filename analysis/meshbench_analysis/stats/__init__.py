"""What the trials support: pairs, standings, sequential tests and changes over time."""
