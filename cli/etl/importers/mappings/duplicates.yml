# The models of both tools' near-duplicate operators. An entry that is like this one lets `signature`, which is
# a column, `pairs`, which is a query over `distinct_texts`, and the `similarity` of `removed` and `kept`.
_near_duplicates:
  stage: dedup
  let:
    feature: signature
    compared: ""
  models:
    signatures:
      about: What each document is compared by.
      config: &narrow {materialized: external, allow_empty: true}
      gate: &each_once {doc_id: unique}
      query: |
        select
            doc_id, id, << order | join(', ') | code >>,
            md5(<< text >>) as text_hash,
            {{ record_hash() }} as record_hash,
            << signature | indent | code >>
        from << input >>
        <% if compared %>where << compared >><% endif %>
    distinct_signatures:
      about: One signature for each text.
      config: {materialized: ephemeral}
      gate: {text_hash: unique}
      query: |
        select distinct text_hash, << feature >>
        from << ref.signatures >>
    pairs:
      about: Texts that are alike.
      config: *narrow
      gate: {one: present, other: present}
      query: << pairs.replace('distinct_texts', ref.distinct_signatures | jinja) | code >>
    clusters:
      about: Each text that a chain of pairs joins to another, with the smallest hash among them.
      config: {materialized: fixpoint, allow_empty: true}
      gate: {member: unique}
      query: "{{ connected_components(<< ref.pairs | jinja >>) }}"
    duplicates:
      about: Each later document of a cluster, and the first one, which stays.
      config: *narrow
      gate: *each_once
      query: |
        {{ cluster_duplicates(
            << ref.signatures | jinja >>, << ref.clusters | jinja >>, << ref.distinct_signatures | jinja >>,
            << similarity | jinja >>,
            order_by=<< order | jinja >>
        ) }}
    deduped: &deduped
      about: The documents without the duplicates.
      query: |
        select *
        from << input >>
        anti join << ref.duplicates >> using (doc_id)

# Likewise for exact duplicates. An entry lets `key`, the argument of the macro.
_exact_duplicates:
  stage: dedup
  models:
    duplicates:
      about: Each later copy of a document, and the first one, which stays.
      config: *narrow
      gate: *each_once
      query: |
        {{ exact_duplicates(
            << input | jinja >>,
            key=<< key >>,
            order_by=<< order | jinja >>
        ) }}
    deduped: *deduped
