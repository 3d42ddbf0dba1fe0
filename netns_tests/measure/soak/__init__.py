"""Long runs: random faults under a stream of jobs, and the search for leaks."""
