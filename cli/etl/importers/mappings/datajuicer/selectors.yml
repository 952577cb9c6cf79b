_selector:
  defaults: {field_key: ""}
  stage: select

_top:
  like: _selector
  defaults: {reverse: true}
  takes: {top_ratio: number, topk: whole}
  let:
    size: count=<< setting('top_count', topk or none) >>, share=<< setting('top_share', top_ratio or none) >>
  variants:
    - when: not field_key or not (topk or top_ratio)
      nothing: it names no field or no amount, and so keeps everything.

topk_specified_field_selector:
  like: _top
  note: ties go by a seeded hash, not by their order.
  models:
    selected:
      about: The documents with the most extreme values.
      config: &stored {materialized: external}
      query: |
        {{ top_k(
            << input | jinja >>,
            <#- A field at the top of a record may also be ranked as text, such as a date. #>
            << (number_field(field_key) if '.' in field_key else [number_field(field_key, false), field(field_key)]) | jinja >>,
            << size >><% if not reverse %>, lowest=true<% endif %>
        ) }}

frequency_specified_field_selector:
  like: _top
  note: values that are equally common go by their own order, and a missing value is never chosen.
  models:
    selected:
      about: The documents whose values are the most common, or the rarest.
      config: *stored
      query: |
        {{ most_frequent(
            << input | jinja >>,
            << field(field_key) | jinja >>,
            << size >>, rarest=<< not reverse >>
        ) }}

range_specified_field_selector:
  like: _selector
  takes: {lower_percentile: number, upper_percentile: number, lower_rank: whole, upper_rank: whole}
  note: ties go by a seeded hash, a missing value is never chosen, and a range with one end counts too.
  models:
    selected:
      about: The documents whose values rank within a range.
      config: *stored
      query: |
        {{ percentile_range(
            << input | jinja >>,
            << number_field(field_key) | jinja >>,
            lower=<< setting('lower_percentile', lower_percentile or 0) >>,
            upper=<< setting('upper_percentile', 1 if upper_percentile is none else upper_percentile) >>,
            lower_rank=<< setting('lower_rank', lower_rank or 0) >>,
            upper_rank=<< setting('upper_rank', upper_rank) >>
        ) }}
  variants:
    - when: not field_key or [lower_percentile, upper_percentile, lower_rank, upper_rank] == [none] * 4
      nothing: it names no field or no range, and so keeps everything.

random_selector:
  takes: {select_ratio: number, select_num: whole}
  stage: select
  note: the sample is as large, but drawn by a hash of each text and the var seed.
  models:
    selected:
      about: A seeded sample.
      config: *stored
      query: |
        {{ random_sample(
            << input | jinja >>,
            count=<< setting('sample_count', select_num or none) >>, share=<< setting('sample_share', select_ratio or none) >>
        ) }}
  variants:
    - when: not (select_ratio or select_num)
      nothing: it names no amount, and so keeps everything.

tags_specified_field_selector:
  defaults: {field_key: ""}
  needs: {target_tags: list}
  where: "{{ all_among(<< json_field(field_key) | jinja >>, << setting(field_key ~ '_values', target_tags) >>) }}"
  variants:
    - when: not field_key
      nothing: it names no field, and so keeps everything.

naive_grouper:
  group: "'all'"
  note: documents stay rows of their own, and each gets what an aggregator finds for its group.

key_value_grouper:
  like: naive_grouper
  takes: {group_by_keys: texts}
  group: >-
    concat_ws(chr(31)<% for key in group_by_keys or [] %>, << field(key) >><% else %>, << text >><% endfor %>)

naive_reverse_grouper:
  group: null
  ignores: [batch_meta_export_path]
  note: documents were never merged, and keep their group's results as columns.
