"""What the cells of a table mean: numbers, units, dates and times."""
