{{ config(materialized='external', allow_empty=true) }}

{{ _stage_over('scored', ref('rewrites_cleaned')) }}
