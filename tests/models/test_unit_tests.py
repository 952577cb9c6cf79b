"""Each main model has a dbt-style unit test.

Most are in unit_tests/ rather than beside their models. `etl build` runs a project's unit tests, and these
would fail as soon as a user edited the model or set one of its vars.
"""

import json
from pathlib import Path

from projects import REPOSITORY


def test_each_main_model_has_a_unit_test_that_passes(pipeline):
    (end_token,) = pipeline.column("select distinct tokens[-1] from tokenized")
    for path in (Path(__file__).parent / "unit_tests").iterdir():
        written = path.read_text().replace("END_TOKEN", str(end_token))
        pipeline.write({f"models/unit_tests/{path.name}": written})
    pipeline.run("test", "--select", "test_type:unit")

    declared = json.loads((pipeline.target / "manifest.json").read_text())["unit_tests"].values()
    passed = pipeline.having("pass", kind="unit_test")
    main_models = {path.stem for path in (REPOSITORY / "models").rglob("*.sql")}
    assert len(main_models) == 10
    assert main_models <= {one["model"] for one in declared if one["name"] in passed}
