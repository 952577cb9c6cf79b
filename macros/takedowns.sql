{# Select the `kind` and `entry` of a list of take-downs, with the `takedown_key` that documents are matched by. #}
{% macro takedown_entries(list) -%}
select distinct
    kind,
    entry,
    kind || ':' || case kind
        when 'url' then canonical_url(entry)
        when 'domain' then url_domains(regexp_replace(trim(entry), '^[*]?[.]', ''))[1]
        when 'hash' then lower(trim(entry))
        else entry
    end as takedown_key
from {{ list }}
{%- endmacro %}

{# Select a `doc_id`, `kind` and `entry` for each of the `entries` from `takedown_entries` that names a document. #}
{% macro takedown_matches(documents, entries) -%}
select doc_id, entries.kind, entry
from (
    select doc_id, unnest(
        ['id:' || id, 'id:' || doc_id, 'url:' || canonical_url(url), 'hash:' || md5(text), 'hash:' || sha256(text)]
        || ['domain:' || domain for domain in coalesce(url_domains(url), [])]
    ) as takedown_key
    from {{ documents }}
) as keyed
join {{ entries }} as entries using (takedown_key)
{%- endmacro %}

{# Select a `doc_id`, `kind` and `entry` for each of `signatures` that is `threshold` alike to one of `taken`, or more. #}
{% macro takedown_copies(signatures, taken, threshold) -%}
with taken_buckets as (
    select kind, entry, signature as taken_signature, unnest(lsh_bands(signature, {{ threshold }})) as bucket
    from {{ taken }}
),

candidates as (
    select distinct doc_id, kind, entry, taken_signature
    from (select doc_id, unnest(lsh_bands(signature, {{ threshold }})) as bucket from {{ signatures }})
    join taken_buckets using (bucket)
)

select doc_id, kind, entry
from candidates
join {{ signatures }} using (doc_id)
where minhash_similarity(signature, taken_signature) >= {{ threshold }}
{%- endmacro %}

{# Leave out what is taken down, if seeds/takedowns.csv lists anything. Use it in a `from` clause. #}
{% macro without_taken_down() -%}
{% if seed_has_rows('takedowns') %}anti join {{ ref('taken_down') }} using (doc_id){% endif %}
{%- endmacro %}
