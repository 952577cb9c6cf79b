-- Each source checks what it stored against what it read. This checks that the models lose none of that.
with counts as (
    select
        0{% for table in sources('raw') %}
            + (select count(*) from {{ table }}) + (select count(*) from {{ table.rejected }})
        {%- endfor %} as records,
        (select count(*) from {{ ref('documents') }}) as documents,
        (select count(*) from {{ ref('rejected_rows') }}) as rejected
)

select * from counts where records <> documents + rejected
