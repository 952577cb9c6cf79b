# The default target: DuckDB on every core.
type: duckdb

# compression: zstd:9  # of the stored parts; by default zstd, at level 1
# spill: /mnt/scratch  # for rows that do not fit in memory; by default within the store
# keep_builds: 2  # that clean-up keeps, counting the published one
