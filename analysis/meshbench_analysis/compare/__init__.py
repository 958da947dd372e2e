"""`meshbench compare`."""
