"""DuckDB's SQL as Spark SQL that gives the same rows, or a refusal."""
