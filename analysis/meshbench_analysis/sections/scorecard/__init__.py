"""A run on one screen: a row for each VPN, a column for each question, and no blended score."""
