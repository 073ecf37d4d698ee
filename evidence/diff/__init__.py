"""What changed in a kernel's code."""
