"""Submit a build to Amazon EMR."""
