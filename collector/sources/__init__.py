"""Freezes a case's files and flags into a revision."""
