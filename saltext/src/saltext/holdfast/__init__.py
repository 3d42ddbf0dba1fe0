"""The master's side of holdfast. `site.py` is the map of its parts."""
