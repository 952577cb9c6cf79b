{{ config(materialized='external', allow_empty=true) }}

{% set is_prose = "messages is null and kind <> 'code'" if 'kind' in column_types(ref('curated')) and 'messages' in column_types(ref('curated')) else 'true' %}

with chosen as (
    select
        doc_id,
        text,
        unnest(list_filter([
            {%- for style, (_, condition) in _rewrites().items() %}
            case when {{ condition }} then {{ sql_string(style) }} end{{ ',' if not loop.last }}
            {%- else %}''{% endfor %}
        ], lambda style: style is not null)) as style
    from {{ ref('curated') }}
    where {{ is_prose }}
),

chunked as (
    select
        doc_id,
        style,
        unnest(list_transform(
            even_chunks(text, {{ whole_var('rewrite_chunk_size', 200) }}), lambda chunk, number: {'chunk': chunk, 'number': number}
        )) as piece
    from chosen
)

select doc_id, style, piece.number as chunk_number, piece.chunk
from chunked
