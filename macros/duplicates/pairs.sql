{# Return the vars `shingle_words` and `shingle_characters`, as the SQL for a shingle's size and its unit. #}
{% macro shingle_vars() %}
  {% set unit = 'word' if var('shingle_characters', none) is none else 'character' %}
  {{ return([whole_var('shingle_' ~ unit ~ 's', 1), sql_string(unit)]) }}
{% endmacro %}

{#
  Return a query of the pairs of `key`s, `one` and `other`, that share a value of the list `buckets`. In each bucket a
  key is paired with the first one and with its neighbour, so a huge bucket takes linear time.
#}
{% macro candidate_pairs(relation, key, buckets) -%}
with bucketed as (
    select {{ key }} as member, unnest({{ buckets }}) as bucket
    from {{ relation }}
),

-- Most buckets hold one text, and need no sorting.
shared as (
    select bucket
    from (select unnest({{ buckets }}) as bucket from {{ relation }})
    group by bucket
    having count(*) > 1
),

neighbours as (
    select member, first_value(member) over in_bucket as head, lag(member) over in_bucket as previous
    from bucketed
    semi join shared using (bucket)
    window in_bucket as (partition by bucket order by member)
)

select distinct unnest([head, previous]) as one, member as other
from neighbours
where previous < member
{%- endmacro %}

{#
  Return a query of `text_hash` and `shingles` for each text in `candidates`. `hashes` has `doc_id` and `text_hash`.
  `also` adds a column.
#}
{% macro candidate_samples(documents, hashes, candidates, shingles='shingle_sample(text)', also=none) -%}
with needed as (
    select doc_id, text_hash
    from {{ hashes }}
    semi join (select unnest([one, other]) as text_hash from {{ candidates }}) using (text_hash)
    qualify doc_id = first_value(doc_id) over (partition by text_hash order by doc_id)
)

select needed.text_hash, {{ shingles }} as shingles{{ ', ' ~ also if also }}
from {{ documents }}
join needed using (doc_id)
{%- endmacro %}

{#
  Return a query of the `candidates` whose Jaccard `similarity` is `threshold` or more. `samples` has `shingles` for
  each key.
#}
{% macro verified_pairs(candidates, samples, key, threshold, similarity='jaccard_similarity(ones.shingles, others.shingles)') -%}
{{ _pairs_as_alike(candidates, samples, key, similarity, threshold) }}
{%- endmacro %}

{#
  Return a query of the pairs of `key`s whose `signature`s estimate a `similarity` of `threshold` or more. Keys must
  not repeat.
#}
{% macro similar_pairs(signatures, key, threshold) -%}
{{ _pairs_as_alike(
    '(' ~ candidate_pairs(signatures, key, 'lsh_bands(signature, ' ~ threshold ~ ')') ~ ')',
    signatures, key, 'minhash_similarity(ones.signature, others.signature)', threshold
) }}
{%- endmacro %}

{# Return a query of the pairs of `key`s whose `simhash`es differ in `distance` bits or fewer, with their `similarity`. #}
{% macro simhash_pairs(simhashes, key, distance=3) -%}
with bucketed as (
    select member, simhash, unnest(simhash_bands(simhash, {{ distance }})) as bucket
    from (select distinct {{ key }} as member, simhash from {{ simhashes }})
)

select distinct one, other, similarity
from ({{ _pairs_within_reach('bucketed', 'simhash', 64, simhash_similarity('ones.simhash', 'others.simhash')) }})
where similarity >= 1 - {{ distance }} / 64
{%- endmacro %}

{# Return the share of their bits in which two SimHashes agree. #}
{% macro simhash_similarity(first, second) -%}
(1 - bit_count(xor({{ first }}, {{ second }})) / 64)
{%- endmacro %}

{#
  Return a query of the pairs of `key`s whose `embedding`s are near one centroid, and have a cosine `similarity` of
  `threshold` or more.
#}
{% macro semantic_pairs(embeddings, key, centroids, threshold) -%}
with placed as (
    select member, embedding, unnest(nearest_centroids(embedding, {{ centroids }})) as nearby
    from (select distinct {{ key }} as member, embedding from {{ embeddings }})
),

bucketed as (
    select member, embedding, nearby.centroid as bucket, nearby.closeness
    from placed
)

select distinct one, other, similarity
from ({{ _pairs_within_reach('bucketed', 'closeness', 1000, cosine_similarity('ones.embedding', 'others.embedding')) }})
where similarity >= {{ threshold }}
{%- endmacro %}

{#
  Return the cosine of the angle between two lists of numbers.
  Example: {{ cosine_similarity('[3.0, 4.0]', '[6.0, 8.0]') }} => 1
#}
{% macro cosine_similarity(first, second) -%}
cast(list_cosine_similarity({{ first }}, {{ second }}) as double)
{%- endmacro %}

{% macro _pairs_as_alike(candidates, features, key, similarity, threshold) -%}
with compared as (
    select one, other, {{ similarity }} as similarity
    from {{ candidates }} as candidates
    join {{ features }} as ones on ones.{{ key }} = one
    join {{ features }} as others on others.{{ key }} = other
)

select * from compared where similarity >= {{ threshold }}
{%- endmacro %}

{#
  Pair each `member` of a `bucket` with the next `reach`. That covers all of a usual bucket, and a huge one in linear
  time.
#}
{% macro _pairs_within_reach(bucketed, order, reach, similarity) -%}
with numbered as (
    select *, row_number() over (partition by bucket order by {{ order }}, member) as place
    from {{ bucketed }}
),

reaching as (
    select *, unnest([place // {{ reach }}, place // {{ reach }} + 1]) as block
    from numbered
)

select
    least(ones.member, others.member) as one,
    greatest(ones.member, others.member) as other,
    {{ similarity }} as similarity
from reaching as ones
join numbered as others on others.bucket = ones.bucket and others.place // {{ reach }} = ones.block
where others.place - ones.place between 1 and {{ reach }}
{%- endmacro %}
