{{ config(materialized='ephemeral') }}

select language, substr(text, 1, 4000) as text, {{ split_of('substr(text, 1, 4000)', {'held_out': 0.2}) }} as split
from {{ input_of('mixed') }}
