{{ config(
    materialized='fitted',
    trainer='index_embeddings',
    arguments={'name': var('contamination_model')},
    files=var('contamination_model') or none,
    enabled=true if var('contamination_model') and _on_contamination() else false,
) }}

{{ _benchmark_items() }}
