"""Reads commits and their files from a project's repository."""
