-- A query on each line. Spark must store DuckDB's rows, in DuckDB's order unless the line says otherwise.

-- Stars and names
select * exclude (txt, l, s, j) replace (n + 1 as n) rename (g as grp) from t
select id, s.*, t.u from t where s.a = 1
select id + 1 as a, a * 2 as b, t as whole from (select id, g from t) as t where a > 2
with m (k) as materialized (select id from t) select * from m join m as again using (k)

-- Windows
select * from (select id, g from t) as q qualify row_number() over (partition by g order by id) = 1
select distinct on (g) g, id from t order by g, n desc
select id, sum(n) over (order by n rows unbounded preceding) as a, rank() over w as b, lag(txt, 1, g) over w as c, last_value(n ignore nulls) over w as d, count(*) filter (n > 0) over (partition by lower(g)) as e, list(n) over w as f, ntile(2) over w as h, row_number() over () as i, dense_rank() over (order by l) as k from t window w as (order by id desc)

-- Lists as rows
select id, unnest(l) as x, generate_subscripts(l, 1) as i, unnest(range(id // 2)) as other from t
select id, unnest(generate_series(1, n % 10)) as i from t
select id, x, i from t, unnest(l) with ordinality as z (x, i) order by all
select id, x, i from t cross join unnest(l) with ordinality as z (x, i) where x > 1 order by id, i
select id, x from t left join unnest(l) as z (x) on true -- in any order
select id, i from t, range(2) as r (i) order by i, id
select * from generate_series(5, 1, -2) as r (i), (values (1, 'a')) as v (k, w)

-- Aggregates
select g, list(id order by id desc) as a, list(n) as b, len(list(n)) as c, string_agg(id::varchar, ',' order by id desc) as d, string_agg(distinct g) as e, list(n order by n) filter (id > 4) as f, first(n order by id desc) as h, any_value(n) as i, last(txt) as k, list(n ignore nulls) as m, list(map {1: id}) as o from t group by g
select g, arg_min(id, n) as a, arg_max(n, id) as b, count(*) as c, count(*) filter (n > 0) as d, count_if(n > 0) as e, bool_or(n > 0) as f, count(distinct s) as h, min(l) as i, max(txt) as k, sum(u) as m, avg(n) as o, sum(n * 0.1) as p, bit_xor(id) as q from t group by all
select quantile_cont(id, 0.25) as a, median(n) as b, quantile_disc(id, 0.5) as c, round(stddev(id), 9) as d, arg_max(n, id // 4 * id % 5) as e, max(f) as f, sum(length(upper(txt))) as h from t
select count(*) as a, sum(n) as b, list(n) as c, string_agg(g) as d, count_if(n > 0) as e from t where id > 9
select upper(g) as big, id % 2 + 1 as odd, count(*) as n, sum(count(*)) over () as total from t group by 1, id % 2 having n < 2 order by big desc, odd

-- Joins and subqueries
select id from t anti join (select 1 as id) as z using (id) semi join range(5) as r (i) on t.id = r.i
select * from (select id, g from t where id < 4) as a full join (select n, id from t where id > 2) as b using (id)
select a.id, b.id as other from t as a left join t as b on upper(a.g) = upper(b.g) and a.id < b.id order by all
select a.id, b.id as other from t as a join t as b on regexp_matches(a.txt, b.g) order by all
select id, n in (select n from t where id < 3) as a, n not in (select n from t where id > 3) as b, n in (select 1 where false) as c, lower(g) in (select 'a') as d from t order by id
select id, (select max(n) from t as o where o.g = t.g) as a from t where exists (select 1 from t as o where o.id = t.id + 1) and id not in (select 2) order by id
select id, twice from t, lateral (select n * 2 as twice) as q order by id
select g, round(count(*) / (select count(*) from t), 3) as share from t where length(trim(txt)) > (select min(id) from t) group by g
select id from (select * from t where regexp_matches(g, '^a')) where cast(f as int) > 0
select id, x from (select id, unnest(range(3000)) as x from t) where x in (select n from t) or x % 7 = 0
select id from t where id in (select id from t where id < 4 union all select id + 3 from t limit 4)
select id from t anti join (select 'ς' as word union all select 'hello') as blocked on contains(lower(txt), lower(word))

-- Sets, order and limits
select 1 as a, 2 as b union all by name select 3.5 as b, 4 as a, 'x' as c
select g from t where id > 2 union all (select txt from t order by id desc limit 2) union all select 'end'
(select g from t union select 'z') except select 'a' intersect select g from t order by 1 desc nulls first
select distinct g, n > 0 as positive from t
select id, txt from t order by length(txt) desc, id limit 3 offset 1
select id from t where id > 1 limit 2
select id, s from t order by s, l desc
select -id as id, #2 as second, count(distinct g) over () as kinds from t order by (id) limit all
select * exclude (id) from (select a.id, b.id from t as a join t as b on a.id = b.id + 1) order by 1
select a from (values (10), ('9')) as v (a) order by a
with recursive r (p) as (select 'a' union all select upper(p) || 'a' from r where length(p) < 3) select p from r
with recursive r (i) as (select 1 union all select i + 1 from r where i < 3) select i from r
