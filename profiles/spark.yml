# Spark SQL. It needs the extra `spark` and Java 17.
type: spark

# Any master, like spark://host:7077 or yarn. Without one, Spark runs on this machine's cores.
master: null

# Any Spark settings, like `spark.executor.memory: 8g`.
conf: {}

# On a cluster, every machine must see the store. Profiles that name the same one reuse each other's work.
# store: s3://bucket/corpus/store
# export: s3://bucket/corpus/export
