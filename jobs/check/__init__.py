"""The gate for pull requests."""
