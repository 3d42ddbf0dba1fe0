"""The master's side of holdfast. `extension.py` is the map of its parts."""
