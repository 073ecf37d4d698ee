"""Plans builds and runs them."""
