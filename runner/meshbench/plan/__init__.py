"""From options or a study to the plan."""
