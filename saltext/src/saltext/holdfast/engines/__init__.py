"""The extension's own processes, and the engines that an operator adds while the master runs."""
