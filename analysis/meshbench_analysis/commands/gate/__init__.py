"""Decides, while a run goes on, whether a new build is worse than an old one."""
