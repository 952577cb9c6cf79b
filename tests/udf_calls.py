"""Call the library's UDFs directly."""

import sys
from importlib import import_module

import pyarrow as pa
from hypothesis import strategies as st

from etl.engines.udfs.loader import UdfLoader
from etl.project.python.udf_index import UdfIndex
from projects import REPOSITORY

# As the library of a project without UDFs, so that both use the same compiled kernels.
INDEX = UdfIndex(REPOSITORY / "udfs", REPOSITORY / "tests" / "sample")


def udf(name):
    return UdfLoader(lambda _: None).load((INDEX.functions | INDEX.trainers)[name])


def library(module):
    """A module below `udfs`, as the engine imports it."""
    package = sys.modules[udf("detect_language").__module__].__package__
    return import_module(f"{package}.{module}")


def texts_from(pieces, max_pieces=60):
    """A batch of texts, of these pieces and of any other characters."""
    piece = st.one_of(*[st.sampled_from(pieces)] * 4, st.characters(codec="utf-8"))
    return st.lists(st.lists(piece, max_size=max_pieces).map("".join), min_size=1, max_size=3)


def share(part, whole):
    return part / whole if whole else 0


def apply(name, texts, *arguments):
    # Sliced, since an engine's batch need not start at its buffer's start.
    return udf(name)(pa.array(["before", *texts])[1:], *arguments).to_pylist()
