"""A case's budget of constant memory."""
