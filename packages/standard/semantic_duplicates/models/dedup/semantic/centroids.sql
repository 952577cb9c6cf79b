{{ config(
    materialized='fitted',
    trainer='fit_centroids',
    arguments={'rows_per_cluster': 30, 'seed': var('seed')},
) }}

-- A tenth of the texts, so that a cluster holds about 300.
select embedding
from {{ ref('distinct_embeddings') }}
order by {{ seeded_hash('text_hash') }}
limit {{ [(row_count(ref('embeddings')) or 0) // 10 + 1, 300000] | min }}
