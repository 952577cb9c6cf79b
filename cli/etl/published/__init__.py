"""Read-only access to a finished build, for the commands that examine one."""
