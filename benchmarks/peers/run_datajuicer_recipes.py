"""Run recipes with Data-Juicer, in one process, which saves its start each time.

Usage: run_datajuicer_recipes.py WORK_DIR RECIPE...
"""

import sys
from pathlib import Path

from run_datajuicer import stay_offline  # type: ignore[import-not-found]


def main() -> None:
    work, *recipes = sys.argv[1:]
    stay_offline(Path(work))
    from data_juicer.config import init_configs
    from data_juicer.core import DefaultExecutor

    for recipe in recipes:
        DefaultExecutor(init_configs(["--config", recipe])).run(skip_return=True)


if __name__ == "__main__":
    main()
