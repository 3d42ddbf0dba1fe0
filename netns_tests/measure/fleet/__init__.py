"""Hundreds of real daemons and real masters, through the storms that a fleet meets."""
