{{ config(allow_empty=true) }}

select file, line, reason, raw
from {{ all_tables('raw', rejected=true) }}
