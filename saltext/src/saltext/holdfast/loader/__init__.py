"""The package that the entry point names: all that Salt's loader sees. Its files are thin."""
