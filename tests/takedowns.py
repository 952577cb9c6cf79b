"""A small project that honours take-downs, to write into the fixture `reader`."""

STORED = "{{ config(materialized='external', allow_empty=true) }}\n"
PROJECT = {
    "seeds/takedowns.csv": "kind,entry\n",
    "seeds/seeds.yml": "seeds: [{name: takedowns, config: {column_types: {kind: varchar, entry: varchar}}}]",
    "models/entries.sql": STORED + "{{ takedown_entries(ref('takedowns')) }}",
    "models/taken_down.sql": STORED + "{{ takedown_matches(ref('docs'), ref('entries')) }}",
    "models/docs.sql": "from {{ source('raw', 'corpus') }}",
    "models/kept.sql": "{{ config(export=['jsonl.gz']) }} from {{ ref('docs') }} {{ without_taken_down() }}",
}
