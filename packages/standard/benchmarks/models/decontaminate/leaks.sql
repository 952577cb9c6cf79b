{{ config(materialized='ephemeral') }}

{{ telling_matches(ref('benchmark_matches'), whole_var('max_ngram_documents', 1)) }}
