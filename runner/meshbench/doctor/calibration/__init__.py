"""Holds each workload to links whose answer is known."""
