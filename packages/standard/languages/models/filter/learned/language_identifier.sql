{{ config(enabled=true if var('language_model') else false) }}

{{ fetched_model('fetch_fasttext', var('language_model')) }}
