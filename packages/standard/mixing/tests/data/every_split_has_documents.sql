{{ config(severity='warn', enabled=not target.empty) }}

with asked(split) as (
    values ('train'){% for name, share in var('splits').items() if share %}, ({{ sql_string(name | string) }}){% endfor %}
)

select split, 'raise its share in the var splits, or use a split_key with more values' as fix
from asked
anti join {{ ref('mix_documents') }} using (split)
