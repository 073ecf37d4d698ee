"""Sets toolkits side by side, and ranks them."""
