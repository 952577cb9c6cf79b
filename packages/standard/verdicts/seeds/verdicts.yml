seeds:
  - name: verdicts
    description: Which texts people want kept or dropped. `etl browse` writes it.
    config:
      column_types: {text_hash: varchar, verdict: varchar, enforced: varchar, document: varchar, note: varchar}
    columns:
      - name: text_hash
        description: The MD5 of the text as its source has it.
      - name: enforced
        description: False if the pipeline disagreed when the verdict was given. A build may then go against it.
      - name: document
        description: Its address or id, for whoever reviews the file.
