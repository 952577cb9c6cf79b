{#
  Leave out the documents that the var `blocklists` has, and those whose masked URL hides them from `blocked_by`. Use
  it in a `from` clause.
#}
{% macro without_blocked_as_read() -%}
{% if seed_has_rows('blocked_urls') %}anti join {{ ref('blocked_as_read') }} using (doc_id){% endif %}
{%- if var('blocklists') %} anti join {{ ref('blocklisted') }} using (doc_id){% endif %}
{%- endmacro %}
