{{ config(enabled=var('max_identity_weight') != 1, materialized='external', allow_empty=true) }}

{{ identity_weights(ref('bias_documents'), ref('filtered'), ref('identity_mentions'), number_var('max_identity_weight', 1)) }}
