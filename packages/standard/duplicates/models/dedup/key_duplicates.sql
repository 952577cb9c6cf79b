{{ config(materialized='external', allow_empty=true, enabled=sql_var('duplicate_key') != []) }}

{{ exact_duplicates(
    as_read(ref('dedup_input'), var('duplicate_key')),
    key=sql_var('duplicate_key'),
    order_by=sql_var('survivor_order'),
    protected='is_reference',
    within=sql_var('dedup_within'),
    kind='key',
) }}
