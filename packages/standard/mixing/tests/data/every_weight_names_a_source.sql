{{ config(severity='warn') }}

-- A misspelt source in seeds/mix_weights.csv would leave the real one at a weight of 1.
select *
from {{ ref('mix_weights') }}
anti join {{ ref('token_counts') }} using (source)
