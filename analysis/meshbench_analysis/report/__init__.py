"""`meshbench report`: the tidy tables, the figures and the page."""
