"""The source lines that cost local memory and registers."""
