{{ config(materialized='external', allow_empty=true) }}

{{ candidate_samples(ref('documents'), ref('signatures'), ref('candidates')) }}
