"""Finds regressions and improvements, and keeps their triage and news."""
