"""`compare --build`: builds both sides of a move, and checks host code under two toolkits."""
