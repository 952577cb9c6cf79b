{{ config(materialized='fitted', trainer='index_terms') }}

select term from {{ ref('unwanted_replies') }}
