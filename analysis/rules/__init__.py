"""The judge and occupancy. Nothing here reads a database or a file."""
