{# Check that no value stands twice in the column, nulls aside. #}
{% test unique(model, column_name) %}
select {{ column_name }} as unique_field, count(*) as n_records
from {{ model }}
where {{ column_name }} is not null
group by {{ column_name }}
having count(*) > 1
{% endtest %}

{# Check that the column has no null. #}
{% test not_null(model, column_name) %}
select *
from {{ model }}
where {{ column_name }} is null
{% endtest %}

{# Check that each value of the column is one of these, or null. #}
{% test accepted_values(model, column_name, values, quote=true) %}
select {{ column_name }} as value_field, count(*) as n_records
from {{ model }}
where {{ column_name }} not in (
  {%- for value in values %}{{ sql_string(value) if quote else value }}{{ ', ' if not loop.last }}{% endfor -%}
)
group by {{ column_name }}
{% endtest %}

{# Check that each value of the column is null, or stands in the column `field` of `to`. #}
{% test relationships(model, column_name, to, field) %}
select child.from_field
from (select {{ column_name }} as from_field from {{ model }}) as child
anti join (select {{ field }} as to_field from {{ to }}) as parent on child.from_field = parent.to_field
where child.from_field is not null
{% endtest %}
