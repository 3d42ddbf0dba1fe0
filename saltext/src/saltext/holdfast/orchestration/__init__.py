"""Starting jobs and waiting for them, or for events, inside an orchestration."""
