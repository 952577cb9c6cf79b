{{ config(materialized='table', enabled=_topic_source() == 'llm') }}

select doc_id, id, {{ llm_choose('excerpt', var('topics') if _topic_source() == 'llm' else [''], options=var('llm_options')) }} as topic, excerpt
from {{ ref('judged_sample') }}
