"""Run queries as Spark SQL, and Python on Spark's executors."""
