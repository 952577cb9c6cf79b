{# Check that each document of the model was compared with the others, and none is in `duplicates`. #}
{% test is_deduplicated(model) %}
select doc_id, 'it goes around dedup: put your own stage in curated, or name it after `from` in deduped' as fault
from {{ model }}
anti join {{ ref('signatures') }} using (doc_id)
union all
select doc_id, 'it is a copy: keep the anti join with duplicates'
from {{ model }}
semi join {{ ref('duplicates') }} using (doc_id)
{% endtest %}
