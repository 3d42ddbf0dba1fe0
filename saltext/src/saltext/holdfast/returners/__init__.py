"""The job cache in front of the real one, and the returners that run on the master."""
