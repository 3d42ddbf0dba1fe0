"""Stories with the real program and real masters: `./dev test` and `./dev matrix`."""
