"""Call the library's UDFs directly."""

import pyarrow as pa

from etl.engines.udf_loader import UdfLoader
from etl.project.udf_index import UdfIndex
from projects import REPOSITORY

INDEX = UdfIndex(REPOSITORY / "udfs", REPOSITORY / "udfs")


def udf(name):
    return UdfLoader(lambda _: None).load((INDEX.functions | INDEX.trainers)[name])


def apply(name, texts, *arguments):
    # Sliced, since an engine's batch need not start at its buffer's start.
    return udf(name)(pa.array(["before", *texts])[1:], *arguments).to_pylist()
