deduplication___exact___column:
  like: _exact_duplicates
  defaults: {subset: [text]}
  let:
    key: |
      [<% for name in subset %><< (field(name) if field(name) == 'text' else ("coalesce(" ~ json_field(name) ~ ", 'null')") | code) | jinja >>
      <%- if not loop.last %>, <% endif %><% endfor %>]

deduplication___common_crawl___exact_line:
  like: _on_text
  only_text: true
  stage: dedup
  models:
    first_lines:
      about: The first copy of each line, whatever its case.
      config: {materialized: ephemeral}
      gate: {line_number: present}
      query: |
        select doc_id, line, line_number
        from ({{ text_lines(<< input | jinja >>, << order | jinja >>) }})
        qualify row_number() over (
            partition by md5(lower(trim(line, ' ')))
            order by << order | join(', ') | code >>, doc_id, line_number
        ) = 1
    without_lines:
      about: The documents without the later copies of lines.
      config: {materialized: external}
      query: "{{ with_lines(<< input | jinja >>, << ref.first_lines | jinja >>, drop_emptied=true) }}"

deduplication___minhash___lsh_jaccard:
  like: _near_duplicates
  defaults: {subset: text, threshold: 0.7, ngram_size: 5, min_length: 5, num_perm: 250}
  takes: {band_n: whole, row_per_band: whole}
  ignores: [duplicates_save_path, id_col, seed]
  note: >-
    a pair must reach the threshold, and not only share a band by chance. Words of every script count. The first
    document stays, and the model `duplicates` lists the others.
  let:
    signature: |
      minhash_signature(
          << text >>, << var('minhash_window', ngram_size) >>,
          << var('minhash_permutations', band_n * row_per_band if band_n and row_per_band else num_perm) >>, {{ var('seed') }}
      ) as signature
    compared: len(regexp_extract_all(<< text >>, '[\pL\pN_]+')) >= << var('min_compared_words', min_length) >>
    similarity: minhash_similarity(removed.signature, kept.signature)
    pairs: |
      <% if band_n and row_per_band -%>
      {{ candidate_pairs(distinct_texts, 'text_hash', 'lsh_bands(signature, 0, ' ~ << setting('minhash_bands', band_n) >> ~ ')') }}
      <%- else -%>
      {{ similar_pairs(distinct_texts, 'text_hash', << setting('jaccard_threshold', threshold) >>) }}
      <%- endif %>
  variants:
    - when: band_n and row_per_band
      note: words of every script count. The first document stays, and the model `duplicates` lists the others.

deduplication___polyglot___minhash:
  like: _near_duplicates
  defaults: {subset: text, expand_size: 64, n_gram: 15, char_level: false, sim_threshold: 0.8}
  ignores: [seed]
  note: >-
    of identical documents one stays, where Dataverse drops them all. Texts that are shorter than `n_gram` are not
    all taken for copies.
  let:
    signature: |
      minhash_signature(
          <% if char_level %><< text >><% else %>regexp_replace(<< text >>, '[\s\v\x1c-\x1f\x85\pZ]+', ' ', 'g')<% endif %>,
          << var('minhash_window', n_gram) >>, << var('minhash_permutations', expand_size) >>,
          {{ var('seed') }}, << 'raw_character' if char_level else 'raw_word' >>
      ) as signature
    similarity: minhash_similarity(removed.signature, kept.signature)
    pairs: "{{ similar_pairs(distinct_texts, 'text_hash', << setting('jaccard_threshold', sim_threshold) >>) }}"
