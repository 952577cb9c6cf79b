{{ config(materialized='external') }}

-- These follow no var of dedup's: once a text is purged, its signature cannot be made again.
select doc_id, minhash_signature(text) as signature
from {{ ref('takedown_input') }}
