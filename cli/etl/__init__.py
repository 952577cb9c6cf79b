"""Turn raw text into training data, with SQL models.

The names exported here and by `etl.loader` are the whole Python API. Every other submodule is private.
"""

from etl._project import Error, Project
from etl._shared_work import shared
from etl._udf import Artifact, Batch, trainer, udf
from etl._user_cache import answers_path
from etl._version import __version__

__all__ = ["Artifact", "Batch", "Error", "Project", "__version__", "answers_path", "shared", "trainer", "udf"]
