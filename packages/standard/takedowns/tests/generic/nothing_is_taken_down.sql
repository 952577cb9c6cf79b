{# Check that no document of the model is in `taken_down`. #}
{% test nothing_is_taken_down(model) %}
{% if row_count(ref('taken_down')) %}
{{ log('What is taken down leaves the corpus here. It is still in the store, until `etl purge`.', info=true) }}
{% endif %}
select doc_id, 'put without_taken_down() after the `from` of this model' as fix
from {{ model }}
semi join {{ ref('taken_down') }} using (doc_id)
{% endtest %}
