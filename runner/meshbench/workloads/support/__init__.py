"""What workloads share: the scope that they run on, and the tools that several drive."""
