{{ config(enabled=true if var('trusted') else false, materialized='fitted', trainer='fit_ngrams') }}

select substr(text, 1, 5000) as text
from {{ input_of('scored') }} as documents
where {{ var('trusted') }}
order by {{ seeded_hash('documents.text') }}
limit {{ whole_var('trusted_examples', 1) }}
