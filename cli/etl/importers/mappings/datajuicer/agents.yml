# Operators on the logs of agents.
agent_dialog_normalize_mapper:
  defaults: {
    messages_key: messages, history_key: dialog_history, query_key: query, response_key: response,
    user_label: User, assistant_label: Assistant, include_system_in_first_user: false,
    history_tool_result_max_chars: 10000, history_max_assistant_trace_chars: 0, history_max_user_chars: 0,
    choices_key: choices,
  }
  ignores: [copy_lineage_fields, copy_request_id, extract_tool_skill_tags, history_compress_head_ratio, request_id_keys]
  note: >-
    a long result of a tool is shortened with another mark. The record's ids, model and time stay in its meta, and
    are not copied.
  let:
    dialog: >-
      flatten_dialog(<< field(messages_key) >>, << user_label >>, << assistant_label >>,
      << include_system_in_first_user >>, << var('max_tool_result_length', history_tool_result_max_chars) >>)
  text: coalesce(<< dialog >>.text, '')
  fields:
    history_key: << dialog >>.rounds
    query_key: coalesce(<< dialog >>.rounds[-1][1], '')
    response_key: >-
      coalesce(nullif(<< dialog >>.rounds[-1][2], ''), meta ->> << '/' ~ choices_key ~ '/0/message/content' >>, '')
  columns:
    agent_turn_count: len(<< dialog >>.rounds)
    agent_tool_types: << dialog >>.tools
    agent_skill_types: << dialog >>.skills
  variants:
    - when: history_max_assistant_trace_chars or history_max_user_chars
      unsupported: "only the results of tools are shortened: make the other limits 0"

agent_tool_type_mapper:
  defaults: {
    tool_types_meta_key: agent_tool_types, primary_key: primary_tool_type, dominant_key: dominant_tool_types,
    top_k_dominant: 5,
  }
  columns:
    $primary_key: << known(tool_types_meta_key) >>[1]
    $dominant_key: << known(tool_types_meta_key) >>[:<< var('dominant_tools', top_k_dominant) >>]
  variants:
    - &without_tools
      when: not known(tool_types_meta_key | default(tool_types_key))
      unsupported: "it needs the tools that agent_dialog_normalize_mapper lists: put that before it"

tool_success_tagger_mapper:
  defaults:
    messages_key: messages
    tool_role_names: [tool, tool_use]
    error_patterns:
      - '(?i)\b(error\s*:|exception\b|fail(ed|ure)\b)|not\s+found|permission\s+denied'
      - '(执行|操作|请求|调用|接口)失败|(发生|出现)错误|错误码|无法访问|权限不足|无权限|找不到'
  # A result that is not empty and shows no error is a success, whatever these say.
  ignores: [store_per_tool_results, success_patterns]
  note: it keeps the counts, and not a verdict for each result. Patterns are in RE2's syntax.
  let:
    results: turn_texts(<< field(messages_key) >>, << tool_role_names >>)
    failed: >-
      len(list_filter(<< results >>, lambda result: regexp_matches(result,
      << var('tool_error_pattern', '(' ~ error_patterns | join(')|(') ~ ')') >>)))
    answered: "len(list_filter(<< results >>, lambda result: result <> ''))"
  columns:
    tool_fail_count: << failed >>
    tool_success_count: << answered >> - << failed >>
    tool_unknown_count: len(<< results >>) - << answered >>
    tool_success_ratio: 1 - << failed >> / nullif(<< answered >>, 0)

usage_counter_mapper:
  defaults: {usage_key: usage, response_metadata_key: response_metadata, choices_key: choices}
  ignores: [dedupe_identical_usage]
  note: it takes the first account of usage that a record has, and does not add up several that differ.
  let:
    usage: >-
      coalesce(meta -> << '/' ~ usage_key >>, meta -> << '/' ~ response_metadata_key ~ '/usage' >>,
      meta -> << '/' ~ choices_key ~ '/0/usage' >>)
    asked: try_cast(coalesce(<< usage >> ->> 'prompt_tokens', << usage >> ->> 'input_tokens', '0') as bigint)
    answered: try_cast(coalesce(<< usage >> ->> 'completion_tokens', << usage >> ->> 'output_tokens', '0') as bigint)
  columns:
    prompt_tokens: << asked >>
    completion_tokens: << answered >>
    total_tokens: coalesce(try_cast(<< usage >> ->> 'total_tokens' as bigint), nullif(<< asked >> + << answered >>, 0))

agent_bad_case_signal_mapper:
  defaults: {
    query_key: query, response_key: response,
    signal_on_tool_fail: true, min_tool_fail_count_for_signal: 1, high_precision_on_tool_fail_alone: true,
    signal_on_low_tool_success_ratio: true, tool_success_ratio_max_for_signal: 0.499,
    min_tool_rounds_for_ratio_signal: 2,
    signal_on_suspect_empty_response: true, min_query_len_for_empty_check: 80, max_response_len_for_empty_check: 20,
    signal_on_llm_analysis_low: true, llm_analysis_score_max_for_bad: 0.28,
    high_precision_llm_analysis_discard_threshold: 0.24,
    signal_on_llm_text_quality_low: true, llm_text_quality_score_max_for_bad: 0.28,
    high_precision_llm_text_quality_discard_threshold: 0.24,
    signal_on_high_perplexity: false, perplexity_high_threshold: 800.0,
    signal_hard_query_poor_reply: false, hard_query_difficulty_min: 0.72, poor_reply_quality_max: 0.36,
    signal_on_low_dialog_quality_meta: true, dialog_quality_low_score_threshold: 2.0,
    min_dialog_quality_low_axes_for_signal: 1, min_medium_signals_for_watchlist: 2,
    signal_on_negative_sentiment_hint: false, auto_calibrate_thresholds: false,
  }
  takes: {max_total_tokens: whole, max_latency_ms: whole}
  ignores: [
    auto_enable_perplexity_from_calibration, calibration_json_path, calibration_manual_overrides_auto,
    llm_analysis_discard_must_be_strict, llm_text_quality_discard_must_be_strict, negative_sentiment_substrings,
  ]
  note: a signal is only its code. A low grade is one by itself, since the library's graders recommend nothing.
  stage: signal
  models:
    signalled:
      about: Each document, with the signs of a bad case and how sure they are.
      config: {materialized: external}
      query: |
        <%- set failures, analysis = known('tool_fail_count'), known('__dj__stats__.llm_analysis_score') %>
        <%- set quality, difficulty = known('__dj__stats__.llm_quality_score'), known('__dj__stats__.llm_difficulty_score') %>
        <%- set perplexity, signals = known('__dj__stats__.perplexity'), column('agent_bad_case_signals') %>
        <%- set grades = [
            'dialog_memory_consistency', 'dialog_coreference', 'dialog_topic_shift', 'dialog_error_recovery',
            'dialog_clarification_quality', 'dialog_proactivity', 'dialog_non_repetition', 'agent_trace_coherence',
            'agent_tool_relevance',
        ] | map('through', known) | select | list -%>
        with checked as (
            select *, list_filter([
                <%- if signal_on_tool_fail and failures %>
                if(<< failures >> >= << var('min_tool_failures', min_tool_fail_count_for_signal) >>, 'tool_message_error_pattern', ''),
                <%- endif %><% if signal_on_low_tool_success_ratio and failures %>
                if(<< failures >> + << known('tool_success_count') >> >= << var('min_tool_rounds', min_tool_rounds_for_ratio_signal) >>
                    and << known('tool_success_ratio') >> <= << var('low_tool_success_ratio', tool_success_ratio_max_for_signal) >>, 'low_tool_success_ratio', ''),
                <%- endif %><% if signal_on_suspect_empty_response %>
                if(length(trim(<< field(query_key) >>)) >= << var('long_query', min_query_len_for_empty_check) >>
                    and length(trim(coalesce(<< field(response_key) >>, ''))) <= << var('short_response', max_response_len_for_empty_check) >>,
                    'suspect_empty_or_trivial_final_response', ''),
                <%- endif %><% if max_total_tokens is not none and known('total_tokens') %>
                if(<< known('total_tokens') >> > << var('max_total_tokens', max_total_tokens) >>, 'high_token_usage', ''),
                <%- endif %><% if max_latency_ms is not none %>
                if(<< number_field('total_cost_time') >> > << var('max_latency_ms', max_latency_ms) >>, 'high_latency_ms', ''),
                <%- endif %><% if signal_on_llm_analysis_low and analysis %>
                if(<< analysis >> <= << var('low_analysis_score', llm_analysis_score_max_for_bad) >>, 'llm_agent_analysis_eval_low', ''),
                <%- endif %><% if signal_on_llm_text_quality_low and quality %>
                if(<< quality >> <= << var('low_quality_score', llm_text_quality_score_max_for_bad) >>, 'llm_reply_quality_eval_low', ''),
                <%- endif %><% if signal_on_high_perplexity and perplexity %>
                if(<< perplexity >> >= << var('high_perplexity', perplexity_high_threshold) >>, 'high_perplexity', ''),
                <%- endif %><% if signal_hard_query_poor_reply and difficulty and quality %>
                if(<< difficulty >> >= << var('hard_query', hard_query_difficulty_min) >> and << quality >> <= << var('poor_reply', poor_reply_quality_max) >>,
                    'hard_query_low_reply_quality_conjunction', ''),
                <%- endif %><% if signal_on_low_dialog_quality_meta and grades %>
                if(len(list_filter(<< grades >>, lambda grade: grade <= << var('low_dialog_grade', dialog_quality_low_score_threshold) >>))
                    >= << var('min_low_dialog_grades', min_dialog_quality_low_axes_for_signal) >>, 'dialog_turn_quality_meta_low', ''),
                <%- endif %>
                ''
            ], lambda code: code <> '') as << signals >>
            from << input >>
        )

        select
            *,
            case
                when list_contains(<< signals >>, 'tool_message_error_pattern')
                    then << 'high_precision' if high_precision_on_tool_fail_alone else 'watchlist' >>
                <%- if signal_on_llm_analysis_low and analysis %>
                when << analysis >> <= << var('very_low_analysis_score', high_precision_llm_analysis_discard_threshold) >> then 'high_precision'
                <%- endif %><% if signal_on_llm_text_quality_low and quality %>
                when << quality >> <= << var('very_low_quality_score', high_precision_llm_text_quality_discard_threshold) >> then 'high_precision'
                <%- endif %>
                when len(<< signals >>) = 1 or len(<< signals >>) >= << var('min_watchlist_signals', min_medium_signals_for_watchlist) >> then 'watchlist'
                else 'none'
            end as << column('agent_bad_case_tier') >>
        from checked
  variants:
    - when: auto_calibrate_thresholds or signal_on_negative_sentiment_hint
      unsupported: "calibration and the hint from sentiment have no counterpart: turn them off"

agent_skill_insight_mapper:
  like: _api
  defaults: {tool_types_key: agent_tool_types, skill_types_key: agent_skill_types, insights_key: agent_skill_insights}
  ignores: [preferred_output_lang]
  columns:
    $insights_key: |
      {{ llm_tag(
          << ("array_to_string(list_concat(" ~ known(tool_types_key) ~ ", " ~ known(skill_types_key) | sql ~ "), ', ')") | code | jinja >>,
          about='what an agent can do with the tools and skills', << llm >>
      ) }}
  variants: [*without_tools]

agent_insight_llm_mapper:
  like: _pair
  defaults: {api_model: gpt-4o, query_preview_max_chars: 500, response_preview_max_chars: 500}
  takes: {run_for_tiers: texts}
  ignores: [preferred_output_lang]
  let:
    tier: << known('agent_bad_case_tier') >>
    case: >-
      concat_ws(chr(10), left(<< field(query_key) >>, << query_preview_max_chars >>),
      left(<< field(response_key) >>, << response_preview_max_chars >>),
      array_to_string(<< known('agent_bad_case_signals') or [] >>, ', '))
  columns:
    agent_insight_llm: |
      <% if run_for_tiers %>case when << tier >> in << var('insight_tiers', run_for_tiers) >> then <% endif %>{{ llm_extract(
          << case | jinja >>, {'headline': 'text', 'root_causes': ['text'], 'needs_review': 'boolean'},
          "The text is a request, an agent's answer, and any signs of failure. Say what went wrong.", << llm >>
      ) }}<% if run_for_tiers %> end<% endif %>
