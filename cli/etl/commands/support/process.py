"""Change the settings of the whole process, which only the command line may do."""

import sys

from etl._process_settings import tune_process


def prepare_process() -> None:
    tune_process()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
