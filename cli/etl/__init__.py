"""SQL models that turn raw text into training data.

The names exported here are the whole Python API. Every submodule is private.
"""

from etl._udf import Artifact, Batch, trainer, udf

__version__ = "0.1.0"
__all__ = ["Artifact", "Batch", "trainer", "udf"]
