# Spark on Amazon EMR, release emr-spark-8.2.0 or later. It needs the extra `aws`.
# `etl build --target emr --dry-run` prints the requests, and sends none.
type: emr
store: s3://YOUR_BUCKET/corpus/store
export: s3://YOUR_BUCKET/corpus/export

emr:
  staging: s3://YOUR_BUCKET/corpus/emr  # for the packed project, its environment and the logs
  region: null  # null takes AWS's own settings

  # EMR Serverless. For a step on a cluster, set `cluster_id` or `new_cluster` instead.
  application_id: YOUR_APPLICATION
  execution_role_arn: arn:aws:iam::YOUR_ACCOUNT:role/YOUR_ROLE

conf:
  # Python does the heavy work, and its memory counts as overhead.
  spark.executor.cores: 4
  spark.executor.memory: 8g
  spark.executor.memoryOverhead: 8g
