"""Whole jobs, which the command line and the Python API both call."""
