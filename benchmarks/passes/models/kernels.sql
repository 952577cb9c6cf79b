select doc_id, gopher_signals(text) as gopher, datajuicer_signals(text) as juicer, fineweb_signals(text) as fineweb
from {{ source('raw', 'corpus') }}
