{{ config(enabled=true if var('name_model') else false) }}

{{ fetched_model('fetch_transformer', var('name_model'), task='entities') }}
