"""Load batches for a training loop from exported token files. This package needs only numpy."""

from etl.loader.batches import Loader
from etl.loader.windows import Windows

__all__ = ["Loader", "Windows"]
