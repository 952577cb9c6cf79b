select doc_id, 'its text is null: give it one in curated, or add `where text is not null` there' as fix
from {{ ref('token_counts') }}
where text_hash is null
