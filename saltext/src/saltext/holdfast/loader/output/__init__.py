"""Read by Salt's loader."""
