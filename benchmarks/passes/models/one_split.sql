select doc_id, word_total(text) as total, the_count(text) as articles, longest_word(text) as longest
from {{ source('raw', 'corpus') }}
