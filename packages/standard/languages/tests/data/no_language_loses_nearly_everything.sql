{{ config(severity='warn') }}

-- A rule may not suit its script. `dropped` says which, and the var thresholds_by_language gives it another limit.
select language, documents, kept
from {{ ref('language_report') }}
where documents >= 10
  and kept < {{ var('min_source_kept_share') }} * documents
  and {{ in_languages('languages') if var('languages') else "language <> 'und'" }}
order by documents desc
