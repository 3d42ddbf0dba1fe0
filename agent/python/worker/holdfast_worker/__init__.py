"""Runs the installed, unmodified Salt on behalf of the holdfast daemon."""
