{{ config(materialized='external', allow_empty=true) }}

{{ _stage_over('cleaned', ref('rewrite_drafts')) }}
