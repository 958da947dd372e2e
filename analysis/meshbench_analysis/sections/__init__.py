"""The report's sections. Each yields tables and figures."""
