"""Jobs that wait for minions: which do, how they are recorded, and how they are sent."""
