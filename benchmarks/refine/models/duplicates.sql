{{ config(materialized='external', allow_empty=true) }}

-- The first copy stays, as in Data-Juicer.
{{ exact_duplicates(ref('filtered'), order_by=['file', 'record']) }}
