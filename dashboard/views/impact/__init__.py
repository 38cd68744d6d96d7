"""The pieces of the Impact page."""
