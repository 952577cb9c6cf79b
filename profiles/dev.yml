# The default target: DuckDB on every core.
type: duckdb
