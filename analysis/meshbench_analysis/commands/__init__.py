"""What each command reads, decides and prints."""
