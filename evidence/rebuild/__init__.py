"""Builds a stored build again, as it was or with changes."""
