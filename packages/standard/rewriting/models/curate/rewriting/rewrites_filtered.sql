{{ config(materialized='external', allow_empty=true) }}

{{ _stage_over('filtered', ref('rewrites_scored')) }}
