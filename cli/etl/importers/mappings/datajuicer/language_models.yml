_asking:
  takes: {sampling_params: mapping, system_prompt: text}
  ignores: [
    api_endpoint, api_key, api_url, enable_vllm, engine_kwargs, is_hf_model, max_model_len, max_num_seqs,
    model_params, response_path, retry_num, tensor_parallel_size, try_num,
  ]
  stands_alone: true
  note: it asks in the library's own words, so the answers will differ.
  task: >-
    Set OPENAI_BASE_URL to an endpoint that serves the model, and OPENAI_API_KEY. A command makes 1,000 calls at
    most, unless ETL_LLM_MAX_CALLS allows more.
  let:
    options: << (dict(sampling_params or {}, system=system_prompt) if system_prompt else sampling_params or {}) | jinja >>
    model: << setting('llm_model', hf_model | default(none) or api_or_hf_model | default(api_model) | default(none)) >>
    llm: model=<< model >><% if options != '{}' %>, options=<< options >><% endif %>

_api:
  like: _asking
  defaults: {api_model: gpt-4o}

_pair:
  like: _asking
  defaults: {query_key: query, response_key: response}

_dialog:
  like: _api
  defaults: {query_key: query, response_key: response, history_key: history}
  ignores: [preferred_output_lang]
  note: it judges the whole dialogue at once, in the library's own words, so the answers will differ.
  let:
    dialog: concat_ws(chr(10), << field(history_key) >>, << field(query_key) >>, << field(response_key) >>)

_grading:
  like: _asking
  defaults: {
    api_or_hf_model: gpt-4o, min_score: 0.5, max_score: 1.0, input_keys: [text], field_names: [Text],
    min_closed_interval: true, max_closed_interval: true, reversed_range: false,
  }
  ignores: [preferred_output_lang]
  let:
    graded: >-
      <% if input_keys | length == 1 %><< field(input_keys[0]) >><% else %>concat_ws(chr(10)
      <%- for key in input_keys %>, << (field_names + input_keys)[loop.index0] ~ ': ' >> || << field(key) >><% endfor %>)<% endif %>
  where: << within(measured, min_score, max_score) >>

llm_analysis_filter:
  like: _grading
  defaults: {dim_required_keys: [clarity, relevance, usefulness, fluency]}
  measure:
    llm_analysis_score: "{{ llm_mean_grade(<< graded | jinja >>, << dim_required_keys | map('identifier') | list | jinja >>, << llm >>) }}"

llm_quality_score_filter:
  like: _grading
  measure:
    llm_quality_score: "{{ llm_quality(<< graded | jinja >>, << llm >>) }}"

llm_difficulty_score_filter:
  like: _grading
  measure:
    llm_difficulty_score: "{{ llm_difficulty(<< graded | jinja >>, << llm >>) }}"

llm_task_relevance_filter:
  like: _grading
  takes: {valid_dataset: list, task_desc: text, n_shot: whole}
  let:
    purpose: >-
      << ('this task: ' ~ (task_desc or '') ~ (' Examples: ' ~ valid_dataset[:n_shot] | as_json if valid_dataset else '')) | jinja >>
  measure:
    llm_task_relevance: |
      {{ llm_mean_grade(
          << graded | jinja >>,
          ['topical_relevance', 'linguistic_style_match', 'task_match', 'knowledge_alignment', 'potential_utility'],
          purpose=<< purpose >>, << llm >>
      ) }}

llm_condition_filter:
  like: _asking
  defaults: {api_or_hf_model: gpt-4o}
  needs: {condition: text}
  takes: {knowledge_grounding_fixed: text}
  measure:
    llm_condition_filter_result: >-
      {{ llm_condition(<< text | jinja >>,
      << setting('llm_condition', condition ~ (' Given: ' ~ knowledge_grounding_fixed if knowledge_grounding_fixed else '')) >>, << llm >>) }}
  where: << measured >>

calibrate_query_mapper:
  like: _pair
  defaults: {api_model: gpt-4o}
  fields:
    query_key: &calibrated_query |
      coalesce({{ llm_rewrite(
          << field(query_key) | jinja >>, 'It is a question. Make it exact, and keep what it asks.',
          reference=<< text | jinja >>, << llm >>
      ) }}, << field(query_key) >>)

calibrate_response_mapper:
  like: calibrate_query_mapper
  fields:
    response_key: &calibrated_response |
      coalesce({{ llm_rewrite(
          << field(response_key) | jinja >>, 'It is an answer. Make it exact and complete.',
          reference=<< text | jinja >>, << llm >>
      ) }}, << field(response_key) >>)

calibrate_qa_mapper:
  like: calibrate_query_mapper
  fields: {query_key: *calibrated_query, response_key: *calibrated_response}

optimize_query_mapper:
  like: _pair
  defaults: {api_or_hf_model: Qwen/Qwen2.5-7B-Instruct}
  takes: {hf_model: text}
  fields:
    query_key: &optimized_query |
      coalesce({{ llm_rewrite(
          << field(query_key) | jinja >>, 'It is a question. Make it more detailed, and keep what it asks.',
          reference=<< field(response_key) | jinja >>, << llm >>
      ) }}, << field(query_key) >>)

optimize_response_mapper:
  like: optimize_query_mapper
  fields:
    response_key: &optimized_response |
      coalesce({{ llm_rewrite(
          << field(response_key) | jinja >>, 'It answers the reference. Make it more detailed.',
          reference=<< field(query_key) | jinja >>, << llm >>
      ) }}, << field(response_key) >>)

optimize_qa_mapper:
  like: optimize_query_mapper
  fields: {query_key: *optimized_query, response_key: *optimized_response}

optimize_prompt_mapper:
  like: _asking
  defaults: {api_or_hf_model: Qwen/Qwen2.5-7B-Instruct, gen_num: 3, keep_original_sample: true, prompt_key: prompt}
  ignores: [max_example_num]
  note: >-
    each prompt gets a column of `gen_num` new ones, made from it alone and in the library's own words. No rows are
    added or dropped.
  columns:
    new_prompts: |
      {{ llm_extract(
          << field(prompt_key) | jinja >>, {'prompts': ['text']},
          'The text is a prompt. Write ' ~ << setting('new_prompts', gen_num) >> ~ ' better ones for the same purpose.', << llm >>
      ) }}.prompts

generate_qa_from_text_mapper:
  like: _pair
  defaults: {hf_model: alibaba-pai/pai-qwen1_5-7b-doc2qa, max_num: 3}
  stage: generate
  only_text: true
  models:
    qa_pairs:
      about: A document for each question and answer.
      config: {materialized: external}
      query: |
        with asked as (
            select *, << questions >> as pairs
            from << input >>
        ),

        paired as (
            select * exclude (pairs), unnest(list_transform(pairs, lambda pair, place: {'pair': pair, 'place': place})) as made
            from asked
        )

        select * exclude (made) replace (
            md5(concat_ws(':', doc_id, made.place)) as doc_id,
            << assigned({query_key: 'made.pair.question', response_key: 'made.pair.answer'}) >>
        )
        from paired
  let:
    questions: "{{ llm_qa_pairs('text', << setting('questions_per_text', max_num) >>, << llm >>) }}"

generate_qa_from_examples_mapper:
  like: _pair
  defaults: {hf_model: Qwen/Qwen2.5-7B-Instruct, example_num: 3, similarity_threshold: 0.7}
  needs: {seed_file: text}
  stage: generate
  note: >-
    it asks in the library's own words. A new question is dropped if its words overlap an example's by more than the
    threshold, where Data-Juicer takes ROUGE-L.
  models:
    examples:
      about: The questions and answers to imitate, from chats in OpenAI's form.
      config: {materialized: external}
      gate: {example: present}
      query: |
        {{ config(files=<< setting('example_file', located(seed_file)) >>) }}

        select array_to_string(json_extract_string(json, '$.messages[*].content'), chr(10)) as example
        from read_ndjson_objects(<< var('example_file', seed_file) >>)
    prompts:
      about: A seeded choice of examples for each document.
      config: {materialized: ephemeral}
      gate: {doc_id: unique}
      query: |
        with chosen as (
            select doc_id, example
            from << input >> cross join << ref.examples >>
            qualify row_number() over (partition by doc_id order by {{ seeded_hash('doc_id', 'example') }})
                <= << var('examples_per_prompt', example_num) >>
        )

        select doc_id, string_agg(example, e'\n\n' order by example) as shown
        from chosen
        group by doc_id
    generated:
      about: A new question and answer for each document.
      config: {materialized: external}
      query: |
        with asked as (
            select *, {{ llm_extract(
                "concat_ws(chr(10), shown, 'Number: ' || doc_id)", {'question': 'text', 'answer': 'text'},
                'The text holds examples. Write one new question and answer in their manner.', << llm >>
            ) }} as made
            from << input >> join << ref.prompts >> using (doc_id)
        )

        select * exclude (made, shown) replace (
            << assigned({query_key: 'made.question', response_key: 'made.answer'}) >>
        )
        from asked
        where jaccard_similarity(shingle_sample(concat_ws(' ', made.question, made.answer), 1), shingle_sample(shown, 1))
            <= << var('max_example_similarity', similarity_threshold) >>

pair_preference_mapper:
  like: _pair
  defaults: {api_model: gpt-4o, rejected_key: rejected_response, reason_key: reason}
  let:
    worse: "{{ llm_preference(<< field(query_key) | jinja >>, << field(response_key) | jinja >>, << llm >>) }}"
  columns: {$rejected_key: << worse >>.rejected, $reason_key: << worse >>.reason}

sentence_augmentation_mapper:
  like: _asking
  defaults: {hf_model: Qwen/Qwen2-7B-Instruct, max_new_tokens: 256, temperature: 0.2}
  needs: {task_sentence: text, text_key_second: text}
  takes: {top_p: number}
  ignores: [num_beams]
  let:
    options: >-
      << dict(max_tokens=max_new_tokens, temperature=temperature, top_p=top_p, system=system_prompt).items()
      | rejectattr(1, 'none') | as_mapping | jinja >>
  fields:
    text_key_second: "{{ llm_rewrite(<< text | jinja >>, << task_sentence | jinja >>, << llm >>) }}"

dialog_intent_detection_mapper:
  like: _dialog
  defaults: {labels_key: dialog_intent_labels}
  takes: {intent_candidates: texts}
  ignores: &turn_by_turn [analysis_key, max_query_chars_for_prompt, max_response_chars_for_prompt, max_round]
  columns:
    $labels_key: "{{ llm_tag(<< dialog | jinja >>, << intent_candidates | jinja >>, 'the intent', << llm >>) }}"

dialog_sentiment_detection_mapper:
  like: _dialog
  defaults: {labels_key: dialog_sentiment_labels}
  takes: {sentiment_candidates: texts}
  ignores: *turn_by_turn
  columns:
    $labels_key: "{{ llm_tag(<< dialog | jinja >>, << sentiment_candidates | jinja >>, 'the sentiment', << llm >>) }}"

dialog_topic_detection_mapper:
  like: _dialog
  defaults: {labels_key: dialog_topic_labels}
  takes: {topic_candidates: texts}
  ignores: *turn_by_turn
  columns:
    $labels_key: "{{ llm_tag(<< dialog | jinja >>, << topic_candidates | jinja >>, 'the topic', << llm >>) }}"

dialog_sentiment_intensity_mapper:
  like: _dialog
  defaults: {intensities_key: dialog_sentiment_intensity}
  ignores: *turn_by_turn
  columns:
    $intensities_key: |
      {{ llm_extract(
          << dialog | jinja >>, {'moods': ['integer']},
          "Give the user's mood in each of their turns, from -5 (worst) to 5 (best).", << llm >>
      ) }}.moods

_judge:
  like: _dialog
  defaults: {api_model: qwen-turbo, history_key: dialog_history}
  ignores: [
    max_query_chars_for_prompt, max_response_chars_for_prompt, max_round, overwrite, primary_tool_key,
    tool_types_key, trajectory_text_max_chars,
  ]
  let:
    criterion: << operator.removesuffix('_mapper').partition('_')[2] | code >>
  columns:
    $operator.removesuffix('_mapper'): "{{ llm_grade(<< dialog | jinja >>, << criterion | jinja >>, 'a dialogue with an assistant', << llm >>) }}.<< criterion >>"

dialog_clarification_quality_mapper: {like: _judge}
dialog_coreference_mapper: {like: _judge}
dialog_error_recovery_mapper: {like: _judge}
dialog_memory_consistency_mapper: {like: _judge}
dialog_non_repetition_mapper: {like: _judge}
dialog_proactivity_mapper: {like: _judge}
dialog_topic_shift_mapper: {like: _judge}
agent_tool_relevance_mapper: {like: _judge}
agent_trace_coherence_mapper: {like: _judge}

_extracting:
  like: _api
  defaults: {drop_text: false}
  variants:
    - when: drop_text
      unsupported: "every document keeps its text here: remove `drop_text`"

extract_entity_attribute_mapper:
  like: _extracting
  defaults: {attribute_key: attributes}
  needs: {query_entities: texts, query_attributes: texts}
  ignores: [attribute_desc_key, entity_key, require_support_demos, support_text_key]
  columns:
    $attribute_key: |
      {{ llm_extract(
          << text | jinja >>,
          {'found': [{'entity': 'text', 'attribute': 'text', 'description': 'text', 'passages': ['text']}]},
          << ('Describe ' ~ query_attributes | join(', ') ~ ' for each of ' ~ query_entities | join(', ') ~ ', and quote the passages that show it.') | jinja >>,
          << llm >>
      ) }}.found

extract_entity_relation_mapper:
  like: _extracting
  defaults: {entity_types: [organization, person, geo, event], entity_key: entity, relation_key: relation}
  ignores: [max_gleaning]
  let:
    graph: |
      {{ llm_extract(
          << text | jinja >>,
          {
              'entities': [{'name': 'text', 'type': 'text', 'description': 'text'}],
              'relations': [{'source': 'text', 'target': 'text', 'description': 'text', 'strength': 'integer'}],
          },
          << ('List the entities of the types ' ~ entity_types | join(', ') ~ ', and how they are related.') | jinja >>, << llm >>
      ) }}
  columns: {$entity_key: << graph >>.entities, $relation_key: << graph >>.relations}

extract_event_mapper:
  like: _extracting
  defaults: {event_desc_key: event_description, relevant_char_key: relevant_characters}
  note: it asks in the library's own words. A document stays one row, with all of its events in one description.
  let:
    events: |
      {{ llm_extract(
          << text | jinja >>, {'events': 'text', 'characters': ['text']},
          'Tell the events in order, and list the characters in them.', << llm >>
      ) }}
  columns: {$event_desc_key: << events >>.events, $relevant_char_key: << events >>.characters}

extract_keyword_mapper:
  like: _extracting
  defaults: {keyword_key: keyword}
  columns:
    $keyword_key: "{{ llm_tag(<< text | jinja >>, about='the main ideas', << llm >>) }}"

extract_nickname_mapper:
  like: _extracting
  defaults: {nickname_key: nickname}
  columns:
    $nickname_key: |
      {{ llm_extract(
          << text | jinja >>, {'found': [{'speaker': 'text', 'addressed': 'text', 'nickname': 'text'}]},
          'List what each speaker calls each other character.', << llm >>
      ) }}.found

extract_support_text_mapper:
  like: _extracting
  defaults: {summary_key: event_description, support_text_key: support_text}
  columns:
    $support_text_key: |
      {{ llm_rewrite(
          << text | jinja >>, 'Keep only the passage that the reference sums up, word for word.',
          reference=<< found(summary_key) | jinja >>, << llm >>
      ) }}

relation_identity_mapper:
  like: _extracting
  defaults: {output_key: role_relation}
  needs: {source_entity: text, target_entity: text}
  columns:
    $output_key: |
      {{ llm_extract(
          << text | jinja >>, {'relation': 'text'},
          << ('Say in a few words what ' ~ target_entity ~ ' is to ' ~ source_entity ~ '.') | jinja >>, << llm >>
      ) }}.relation

llm_extract_mapper:
  like: _asking
  defaults: {api_or_hf_model: gpt-4o, meta_output_key: llm_extract}
  needs: {input_keys: texts, output_schema: mapping}
  columns:
    $meta_output_key: |
      {{ llm_extract(
          << ('concat_ws(chr(10), ' ~ input_keys | map('through', field) | join(', ') ~ ')') | code | jinja >>,
          << {}.fromkeys(output_schema, 'text') | jinja >>,
          << ('Extract these fields: ' ~ output_schema | as_json) | jinja >>, << llm >>
      ) }}

text_tagging_by_prompt_mapper:
  like: _asking
  defaults: {
    hf_model: Qwen/Qwen2.5-7B-Instruct,
    tag_list: [数学, 代码, 翻译, 角色扮演, 开放领域问答, 特定领域问答, 提取, 生成, 头脑风暴, 分类, 总结, 改写, 其他],
  }
  columns:
    text_tags: "{{ llm_tag(<< text | jinja >>, << setting('tags', tag_list) >>, 'the kind of task', << llm >>) }}"

pii_llm_suspect_mapper:
  like: _asking
  defaults: {api_model: qwen-turbo, result_key: pii_llm_suspect, max_chars_per_field: 6000, redaction_mode: none}
  variants:
    - when: redaction_mode != 'none'
      unsupported: "it only flags a text here: remove `redaction_mode`, and add pii_redaction_mapper"
  ignores: [
    gate_mode, heuristic_name_rules, max_chars_messages_excerpt, max_messages_for_prompt, messages_key, overwrite,
    preferred_output_lang, raw_key, redaction_placeholder, spacy_auto_download, spacy_ner_max_chars,
  ]
  note: it asks about every text and no other field, in the library's own words, and the answer is true or false.
  columns:
    $result_key: >-
      {{ llm_condition(<< ('substr(' ~ text ~ ', 1, ' ~ max_chars_per_field ~ ')') | code | jinja >>,
      'It holds personal data or secrets that are not masked.', << llm >>) }}

llm_ray_vllm_engine_pipeline:
  like: _pair
  defaults: {api_or_hf_model: Qwen/Qwen2.5-7B-Instruct}
  ignores: [accelerator_type]
  note: the model is asked through an endpoint, and is not started here.
  fields:
    response_key: llm(<< field(query_key) >>, {{ sql_string(<< model >>) }}, {{ sql_string(tojson(<< options >>)) }})

llm_inference_with_ray_vllm_pipeline:
  like: llm_ray_vllm_engine_pipeline

_aggregator:
  like: _api
  defaults: {input_key: event_description}
  takes: {max_token_num: whole}
  stage: aggregate
  let:
    part: << found(input_key) >>
    result: << column(output_key or input_key) >>
  models:
    summaries:
      about: One answer for each group.
      config: {materialized: external}
      gate: {group_key: unique}
      query: |
        select
            << group or "'all'" | code >> as group_key,
            {{ llm_summarize(
                << part | jinja >>, << order | join(', ') | jinja >>,
                << instruction >>,
                <% if max_token_num %>max_characters=<< 3 * max_token_num >>, <% endif %><< llm >>
            ) }} as << result >>
        from << input >>
        group by group_key
    summarized:
      about: Each document, with its group's answer.
      query: |
        select documents.*, summaries.<< result >>
        from << input >> as documents
        join << ref.summaries >> as summaries on summaries.group_key is not distinct from << group or "'all'" | code >>

nested_aggregator:
  like: _aggregator
  takes: {output_key: text}
  let:
    instruction: "'Join these pieces into one summary, about as long as one of them.'"

entity_attribute_aggregator:
  like: _aggregator
  defaults: {output_key: entity_attribute, word_limit: 100}
  needs: {entity: text, attribute: text}
  let:
    instruction: << ('Sum up the ' ~ attribute ~ ' of ' ~ entity ~ ' in at most ' ~ word_limit ~ ' words.') | jinja >>

most_relevant_entities_aggregator:
  like: _aggregator
  defaults: {output_key: most_relevant_entities}
  needs: {entity: text, query_entity_type: text}
  let:
    instruction: >-
      << ('List each ' ~ query_entity_type ~ ' that bears on ' ~ entity ~ ', the most important first.') | jinja >>

meta_tags_aggregator:
  like: _aggregator
  defaults: {meta_tag_key: dialog_sentiment_labels, output_key: merged_tags}
  takes: {target_tags: texts}
  note: it asks in the library's own words. The answer is a column, merged_tags, and the tags themselves stay.
  let:
    part: cast(<< found(meta_tag_key) >> as varchar)
    instruction: >-
      << ('These are tags. Say for each which ' ~ ('of ' ~ target_tags | join(', ') if target_tags else 'broader tag') ~ ' it belongs to.') | jinja >>
