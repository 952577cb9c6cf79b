"""Translate DuckDB's SQL to Spark SQL that gives the same rows, or refuse it."""
