{{ config(materialized='external', allow_empty=true) }}

{{ identity_mentions(ref('bias_documents'), ref('identity_list')) }}
