"""Stored figures by kernel, case and commit."""
