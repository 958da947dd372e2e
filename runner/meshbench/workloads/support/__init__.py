"""What workloads share: the scope that they run in, and the tools that several drive."""
