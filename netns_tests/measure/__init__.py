"""What is measured and not tested: `./dev bench`, `./dev fleet` and `./dev soak`."""
