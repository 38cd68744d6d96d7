"""Change a policy inside the user's own file, and leave every other byte alone."""
