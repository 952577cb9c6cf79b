-- A query on each line, which `etl compile --target spark` refuses, and a word of the alternative.

select approx_quantile(id, 0.5) from t -- quantile_cont
select approx_count_distinct(id) from t -- count(distinct
select entropy(id) from t -- list_aggregate
with recursive r (i) as (select 1 union select i + 1 from r where i < 3) select i from r -- fixpoint
select * from t using sample 2 -- seeded_hash
select columns('^.$') from t -- list the columns
select unnest(s) from t -- name.*
select g, count(*) from t group by rollup (g) -- each grouping
select t.id from t asof join t as o on t.id >= o.id -- window
select t.id from t left join t as o on regexp_matches(t.txt, o.g) -- inner join
select id from t order by g collate nocase -- lower(x)
select id from t where n > all (select 1) -- exists
select sum(n) over (order by id groups 1 preceding) from t -- rows
select * from (pivot t on g in ('a') using sum(n)) -- plain `select`
select * from glob('*.txt') -- source or a seed
select id from t where exists (select 1 from t as o where contains(lower(t.txt), o.g)) -- earlier step
select array(select o.id from t as o where o.id = t.id) from t -- list(x
select count(*) from t group by to_days(id) -- cast it
select n from t, range(3) as r (id) join (select 1 as id) as z using (id) -- last
