"""Plan the workflow's jobs by content, and run each one."""
