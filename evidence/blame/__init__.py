"""Finds which part of a toolkit causes a regression."""
