{{ config(materialized='fitted', trainer='index_terms', arguments={'include': 'flagged_words'}) }}

select * from {{ ref('flagged_words') }}
