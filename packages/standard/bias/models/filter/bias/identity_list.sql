{{ config(materialized='fitted', trainer='index_terms') }}

select * from {{ ref('identity_terms') }}
