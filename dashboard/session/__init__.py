"""A tab's workspace, its history, uploads, searches and caches."""
