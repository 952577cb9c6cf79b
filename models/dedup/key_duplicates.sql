{{ config(materialized='external', allow_empty=true, enabled=var('duplicate_key') is not none) }}

{{ exact_duplicates(
    ref('dedup_input'),
    key=var('duplicate_key'),
    order_by=var('survivor_order'),
    protected='is_reference',
    kind='key',
) }}
