"""One short script a page: read inputs, call core, draw."""
