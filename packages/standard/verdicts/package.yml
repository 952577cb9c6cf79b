description: Holds the pipeline to the verdicts that `etl browse` saves in seeds/verdicts.csv.

vars:
  verdict_stage: decontaminated  # a text counts as kept if it reaches this model; the mix may leave out good ones

models:
  +enabled: "{{ seed_has_rows('verdicts') }}"

roles:
  verdicts: verdicts
