name: etl

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # In the repository's settings, set the variable ETL_REQUIREMENT to what you install etl from,
      # such as git+https://HOST/corpus-etl@COMMIT. This project was made with release ETL_VERSION.
      - run: pip install "${ETL_REQUIREMENT:?set this variable to what you install etl from}" sqlfluff
        env:
          ETL_REQUIREMENT: ${{ vars.ETL_REQUIREMENT }}
      - run: sqlfluff lint models
      # Once `corpus` is your own, cut shards of it with `etl sample ci`, and name them in profiles/ci.yml.
      - run: etl build --target ci
      - run: etl test --target ci
      - if: github.event_name == 'pull_request'
        run: etl diff --target ci --base "origin/$GITHUB_BASE_REF" --output markdown >> "$GITHUB_STEP_SUMMARY"
