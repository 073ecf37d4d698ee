"""A build whose front end would read the same text as a stored one's did takes that one's figures."""
