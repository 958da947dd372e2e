"""The experiment and its records as typed values. Nothing here reads or writes."""
