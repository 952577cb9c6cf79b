"""Look at what a build did, compare builds, and search for a better one."""
