document_deduplicator:
  like: _exact_duplicates
  defaults: {lowercase: false, ignore_non_character: false}
  let:
    key: datajuicer_key(<< text | jinja >>, lowercase=<< lowercase >>, letters_only=<< ignore_non_character >>)

ray_document_deduplicator:
  like: document_deduplicator
  ignores: [backend, dedup_set_num, redis_address]

_shingled:
  like: _near_duplicates
  defaults: {tokenization: space, lowercase: true}
  takes: {ignore_pattern: text}
  let:
    cased: <% if lowercase %>lower(<< text >>)<% else %><< text >><% endif %>
    plain: >-
      <% if ignore_pattern == '\\p{P}' %>regexp_replace(<< cased >>, '\p{P}', '', 'g')
      <%- elif ignore_pattern %>replace_matches(<< cased >>, << checked_pattern('(?-s)' ~ ignore_pattern) >>)
      <%- else %><< cased >><% endif %>
    shingled: >-
      <% if tokenization == 'punctuation' %>regexp_replace(replace(<< plain >>, ' ', chr(160)), '\p{P}', ' ', 'g')
      <%- elif tokenization == 'sentencepiece' %>sentence_pieces(<< plain >>, << fetched('sentencepiece', '', tokenizer_model) >>)
      <%- else %><< plain >><% endif %>
    unit: << 'raw_character' if tokenization == 'character' else 'raw_word' >>

document_minhash_deduplicator:
  like: _shingled
  defaults: {window_size: 5, num_permutations: 256, jaccard_threshold: 0.7}
  takes: {num_bands: whole, num_rows_per_band: whole, tokenizer_model: text}
  choices: {tokenization: [space, punctuation, character, sentencepiece]}
  note: >-
    a pair must reach the threshold, and not only share a band by chance. Texts that are shorter than the window
    are not all taken for copies.
  let:
    signature: |
      minhash_signature(
          << shingled >>, << var('minhash_window', window_size) >>,
          << var('minhash_permutations', num_bands * num_rows_per_band if num_bands and num_rows_per_band else num_permutations) >>, {{ var('seed') }}, << unit >>
      ) as signature
    similarity: minhash_similarity(removed.signature, kept.signature)
    pairs: |
      <% if num_bands and num_rows_per_band -%>
      {{ candidate_pairs(distinct_texts, 'text_hash', 'lsh_bands(signature, 0, ' ~ << setting('minhash_bands', num_bands) >> ~ ')') }}
      <%- else -%>
      {{ similar_pairs(distinct_texts, 'text_hash', << setting('jaccard_threshold', jaccard_threshold) >>) }}
      <%- endif %>
  variants:
    - when: num_bands and num_rows_per_band
      note: texts that are shorter than the window are not all taken for copies.

document_minhash_deduplicator_with_uid:
  like: document_minhash_deduplicator

ray_bts_minhash_deduplicator:
  like: document_minhash_deduplicator
  ignores: [
    actor_memory, max_pending_edge_buffer_task, max_pending_filter_tasks, memory_per_sample, merge_batch_size,
    minhash_batch_size, num_edge_buffer_task_returns, num_filter_task_returns, task_memory, tmp_file_name,
    union_find_parallel_num, union_threshold,
  ]

ray_bts_minhash_deduplicator_with_uid:
  like: ray_bts_minhash_deduplicator

ray_bts_minhash_cpp_deduplicator:
  like: ray_bts_minhash_deduplicator

document_simhash_deduplicator:
  like: _shingled
  defaults: {window_size: 6, hamming_distance: 4}
  ignores: [num_blocks]
  choices: {tokenization: [space, punctuation, character]}
  note: >-
    shingles get another hash, so a pair near the limit may fall either way. Texts that are shorter than the window
    are not all taken for copies.
  let:
    signature: |
      simhash(
          << shingled >>, << var('simhash_window', window_size) >>, << unit >>
      ) as simhash
    feature: simhash
    similarity: "{{ simhash_similarity('removed.simhash', 'kept.simhash') }}"
    pairs: "{{ simhash_pairs(distinct_texts, 'text_hash', << setting('hamming_distance', hamming_distance) >>) }}"
  variants:
    - when: hamming_distance > 16
      unsupported: the `hamming_distance` can be 16 at most

document_line_deduplicator:
  defaults: {
    frequency_threshold: 6, lowercase: false, ignore_special_character: false, min_line_length: 2,
    skip_brackets: true, skip_markdown_headers: true, skip_latex_env: true, skip_html_tags: true,
  }
  only_text: true
  stage: dedup
  let:
    key: md5({{ datajuicer_key('line', lowercase=<< lowercase >>, letters_only=<< ignore_special_character >>) }})
  models:
    lines:
      about: Each line, with the hash by which it is compared, or null if it always stays.
      config: {materialized: ephemeral}
      gate: {line_number: present}
      query: |
        with stripped as (
            select *, {{ strip_whitespace('line') }} as bare
            from ({{ text_lines(<< input | jinja >>) }})
        )

        select
            * exclude (bare),
            case
                when length(bare) < << var('min_line_length', min_line_length) >> then null
                <%- if skip_brackets %>
                when regexp_full_match(bare, '[][(){};]*') then null
                <%- endif %><% if skip_markdown_headers %>
                when starts_with(bare, '#') then null
                <%- endif %><% if skip_latex_env %>
                when regexp_matches(bare, '^\\(begin|end)\{') then null
                <%- endif %><% if skip_html_tags %>
                when regexp_full_match(bare, '</?[A-Za-z][^>]*>?') then null
                <%- endif %>
                else << key >>
            end as line_hash
        from stripped
    frequent_lines:
      about: The lines that too many documents hold.
      config: {materialized: external, allow_empty: true}
      gate: {line_hash: unique}
      query: |
        select line_hash, count(distinct doc_id) as documents
        from << ref.lines >>
        where line_hash is not null
        group by line_hash
        having documents > << var('max_line_documents', frequency_threshold) >>
    without_lines:
      about: The documents without the frequent lines.
      config: {materialized: external}
      query: |
        with rare_lines as (
            select * from << ref.lines >> anti join << ref.frequent_lines >> using (line_hash)
        )

        {{ with_lines(<< input | jinja >>, 'rare_lines') }}
