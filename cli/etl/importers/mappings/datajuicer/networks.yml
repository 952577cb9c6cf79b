# Operators that run a transformer on this machine.
_scored:
  like: _filter
  stands_alone: true
  ignores: [model_params]
  where: << within(measured, min_score, max_score) >>

_causal:
  like: _scored
  defaults: {hf_model: Qwen/Qwen2.5-0.5B, min_score: 1.0, max_score: 100.0, query_template: ""}
  takes: {response_template: text}
  note: the loss is that of the first 512 tokens.
  let:
    network: << fetched('causal', hf_model) >>
    query: << filled(query_template) if query_template else none >>
    response: << filled(response_template) if response_template else text >>

llm_perplexity_filter:
  like: _causal
  measure:
    llm_perplexity: exp(causal_loss(<< response >>, << network >>, << query >>))

instruction_following_difficulty_filter:
  like: _causal
  measure:
    ifd_score: causal_loss(<< response >>, << network >>, << query >>) / causal_loss(<< response >>, << network >>)

in_context_influence_filter:
  like: _causal
  defaults: {valid_as_demo: false}
  needs: {valid_dataset: list}
  takes: {task_desc: text, n_shot: whole}
  measure:
    in_context_influence: |
      list_avg([
      <%- for example in valid_dataset[:n_shot] %>
          <%- set asked = ("concat_ws(' ', " ~ task_desc | sql ~ ", " ~ filled(query_template, example) ~ ")") | code %>
          <%- set answer = filled(response_template or '{text}', example) %>
          <%- if valid_as_demo %>
          causal_loss(<< response >>, << network >>, << query >>)
              / causal_loss(<< response >>, << network >>, concat_ws(' ', << asked >>, << answer >>, << query >>)),
          <%- else %>
          causal_loss(<< answer >>, << network >>, << asked >>)
              / causal_loss(<< answer >>, << network >>, concat_ws(' ', << query >>, << response >>, << asked >>)),
          <%- endif %>
      <%- endfor %>
      ])

text_embd_similarity_filter:
  like: _scored
  defaults: {api_or_hf_model: text-embedding-v4, is_hf_model: false, min_score: 0.1, max_score: 1.0}
  needs: {valid_dataset: list}
  takes: {input_template: text}
  ignores: [api_endpoint, ebd_dim, pooling, response_path]
  note: texts are embedded on this machine, not through an API, and pooled as the model's own settings say.
  stage: filter
  let:
    network: << fetched('embedder', api_or_hf_model if is_hf_model else 'sentence-transformers/all-MiniLM-L6-v2') >>
    score: << column('text_embd_similarity', true) >>
  models:
    examples:
      about: The vectors of the texts to be like.
      config: &stored {materialized: external}
      gate: {embedding: present}
      query: |
        select embed(example, << network >>) as embedding
        from (values
        <%- for example in valid_dataset %>
            (<< filled(input_template or '{' ~ text_name ~ '}', example) >>)<% if not loop.last %>,<% endif %>
        <%- endfor %>
        ) as examples(example)
    likeness:
      about: How like the examples each document is, on average.
      config: *stored
      gate: {doc_id: unique}
      query: |
        with embedded as (
            select doc_id, embed(<< filled(input_template) if input_template else text >>, << network >>) as own
            from << input >>
        )

        select doc_id, avg({{ cosine_similarity('own', 'embedding') }}) as << score >>
        from embedded cross join << ref.examples >>
        group by doc_id
    filtered:
      about: The documents that are like enough.
      query: |
        select *
        from << input >>
        join << ref.likeness >> using (doc_id)
        where << within(score, min_score, max_score) >>

text_pair_similarity_filter:
  like: _scored
  defaults: {min_score: 0.1, max_score: 1.0}
  needs: {text_key_second: text}
  ignores: [any_or_all, hf_clip]
  note: a model for sentences stands in for CLIP, so choose the thresholds anew.
  let:
    network: << fetched('embedder', 'sentence-transformers/all-MiniLM-L6-v2') >>
  measure:
    text_pair_similarity: >-
      list_cosine_similarity(embed(<< text >>, << network >>), embed(<< field(text_key_second) >>, << network >>))

_query_label:
  defaults: {query_key: query}
  ignores: [model_params, zh_to_en_hf_model, zh_to_en_model_params]
  stands_alone: true
  note: the query is labelled as it is, and is not first translated from Chinese.
  let:
    best: predict_label(<< field(query_key) >>, << fetched('classifier', hf_model) >>)
  columns: {$label_key: << best >>.label, $score_key: << best >>.score}

query_intent_detection_mapper:
  like: _query_label
  defaults:
    hf_model: bespin-global/klue-roberta-small-3i4k-intent-classification
    label_key: query_intent_label
    score_key: query_intent_label_score

query_sentiment_detection_mapper:
  like: _query_label
  defaults:
    hf_model: mrm8488/distilroberta-finetuned-financial-news-sentiment-analysis
    label_key: query_sentiment_label
    score_key: query_sentiment_label_score

query_topic_detection_mapper:
  like: _query_label
  defaults:
    hf_model: dstefa/roberta-base_topic_classification_nyt_news
    label_key: query_topic_label
    score_key: query_topic_label_score
