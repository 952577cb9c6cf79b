"""SQL models that turn raw text into training data.

The names exported here and by `etl.loader` are the whole Python API. Every other submodule is private.
"""

from etl._project import Error, Project
from etl._shared_work import shared
from etl._udf import Artifact, Batch, trainer, udf

__version__ = "0.2.0"
__all__ = ["Artifact", "Batch", "Error", "Project", "shared", "trainer", "udf"]
