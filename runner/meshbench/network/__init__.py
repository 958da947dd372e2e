"""How an impairment is made real, and what it should do to traffic."""
