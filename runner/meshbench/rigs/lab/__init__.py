"""The lab: hosts in network namespaces on this machine, with no route out."""
