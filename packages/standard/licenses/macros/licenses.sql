{# Return the documents whose licence the var `allowed_licenses` lets through. Use it after `from`. #}
{% macro with_allowed_license(documents) -%}
{% if choice_var('on_disallowed_license', ['drop', 'fail']) == 'drop' and var('allowed_licenses') is not none -%}
(
    select * exclude (disallowed_license)
    from (select *, {{ disallowed_license(var('allowed_licenses')) }} as disallowed_license from {{ documents }})
    where disallowed_license is null
) as {{ documents.name or 'documents' }}
{%- else %}{{ documents }}{% endif %}
{%- endmacro %}
