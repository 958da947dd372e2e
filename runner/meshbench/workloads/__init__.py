"""What can be measured. Each workload is one file, with its commands and a pure parser."""
