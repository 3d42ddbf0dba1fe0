"""Downloads from the master's fileserver, which resume and are checked by hash."""
