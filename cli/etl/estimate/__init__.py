"""Estimate what a build will do, how much disk it will take and what it will cost."""
