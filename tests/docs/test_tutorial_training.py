"""The whole tutorial, with the steps that need PyTorch."""

import re

import pytest
from manual import DOCS, steps_of, tutorial_shell

from projects import need_torch


@pytest.mark.slow
def test_the_tutorial_ends_with_a_trained_model(tmp_path):
    need_torch()
    shell = tutorial_shell(tmp_path)
    outputs = shell.follow(steps_of(DOCS / "tutorial.md"))
    losses = [float(loss) for loss in re.findall(r"(?m)^step \d+ loss (.*)", "".join(outputs))]
    assert losses[-1] < losses[0] / 2
    assert (shell.folder / "tiny.pt").exists()
