"""Carry out the commands that look at a project or a build in the terminal."""
