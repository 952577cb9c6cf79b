select source, median(score) as score from {{ ref('varied') }} group by source
