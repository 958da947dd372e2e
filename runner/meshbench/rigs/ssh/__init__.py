"""Real Linux hosts, which are left as they were found."""
