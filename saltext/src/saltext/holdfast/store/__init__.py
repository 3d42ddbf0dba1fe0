"""The databases. Only this package holds SQL."""
