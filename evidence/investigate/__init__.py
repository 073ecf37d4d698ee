"""Runs and stores the steps that explain a finding."""
