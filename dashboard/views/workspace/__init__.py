"""The pieces of the Workspace page, and the notices about saving that every page shows."""
