{# In a `from` clause: leaves out the documents whose address is blocked, where masking it hides that from `blocked_by`. #}
{% macro without_blocked_as_read() -%}
{% if seed_has_rows('blocked_urls') %}anti join {{ ref('blocked_as_read') }} using (doc_id){% endif %}
{%- endmacro %}
