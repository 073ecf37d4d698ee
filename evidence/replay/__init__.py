"""Times the launches of a user's own program under each toolkit."""
