select doc_id from {{ ref('varied') }} where score > 0.9
