{{ config(materialized='external', allow_empty=true, enabled=sql_var('duplicate_key') != []) }}

{{ exact_duplicates(
    ref('dedup_input'),
    key=sql_var('duplicate_key'),
    order_by=sql_var('survivor_order'),
    protected='is_reference',
    kind='key',
) }}
