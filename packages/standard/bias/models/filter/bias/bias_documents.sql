{{ config(materialized='ephemeral') }}

-- In other languages no term would match, and the measures would compare languages. Code names no one.
select *
from {{ ref('scored') }}
where kind <> 'code'{{ ' and ' ~ in_languages('bias_languages') if var('bias_languages') }}
