-- An expression over `t` on each line. Spark must give DuckDB's value and type, without a warning.

-- Structs and lists
s.a
s['b']
{'x': id, 'y': g}
row(id, g)
struct_update(s, b := g)
s = {'a': 1, 'b': 'x'}
[id, n, null]
l[1]
l[id]
l[-1]
l[1:2]
list_extract(l, 2)
len(l)
array_length(l)
list_sum(l)
list_contains(l, 2)
list_sort(list_distinct(l))
list_transform(l, lambda x: x + id)
list_filter(l, lambda x: x > 1)
[x + 1 for x in l if x > 1]
array_to_string(l, '-')
range(id)
generate_series(1, n % 10)
l < [1, 2]
l || l
coalesce(l, [0])

-- Regular expressions
regexp_replace(txt, 'l', 'L')
regexp_replace(txt, '(l+)', '<\1>', 'g')
regexp_replace(txt, '\s+', ' ', 'g')
regexp_replace(txt, '[^\p{L}\p{N}]', '', 'g')
regexp_replace(txt, '.', '$0', 'g')
regexp_matches(txt, 'HELLO', 'i')
regexp_matches(txt, '(?i)HELLO')
regexp_matches(txt, 'l2$')
regexp_matches(txt, 'w.rld')
regexp_matches(txt, '^[[:alpha:]]{5}')
regexp_matches(txt, '\p{Greek}')
regexp_full_match(g, 'a')
regexp_extract(txt, '\d+')
regexp_extract(txt, '(\d)(\d)', 2)
regexp_extract_all(txt, '\p{L}+')
regexp_extract_all(txt, '(\p{L}+)', 1)
string_split_regex(txt, '\s+')
txt similar to 'H.*'

-- Text
lower(txt)
upper(txt)
txt.upper()
trim(txt)
ltrim(txt) || rtrim(txt)
trim(txt, ' ' || chr(10) || chr(9))
length(txt)
strlen(txt)
substr(txt, 5, 1)
substr(txt, 5)
substr(txt, 0, 2)
substr(txt, -3, n)
txt[1:3]
chr(300)
chr(300 + id)
nfc_normalize(txt)
concat(g, txt, id)
concat_ws('-', g, txt, n, n > 0)
concat_ws(g, 'x', 'y')
concat(f)
g || txt
g || id
contains(txt, 'pad')
contains(txt, g)
starts_with(txt, 'He')
ends_with(txt, g)
replace(txt, g, '$1')
split_part(txt, ' ', 1)
string_split(txt, '.')
string_split(txt, chr(10))
string_split(g || 'b', '')
txt like 'He%'
txt not like '%\%'
txt like '%ß'
g like ''
txt like '%_2_l%'
txt like '%!%%' escape '!'
txt ilike '%HELLO%'
txt = E'it''s \\ ${java:version} `x` %_'
'\u0041 "😀" ${env:HOME}' || chr(0) || chr(10)
txt < 'Hello'
'😀' > '～' || g

-- Hashes and JSON
md5(txt)
sha256(txt)
hash(g)
md5_number_lower(g)
cast('0x' || substr(md5(g), 1, 8) as bigint)
json_extract(j, '$.a.b')
j ->> '$.a.b'
json_extract_string(j, '$.l[1]')

-- Numbers
id / n
n / n
n / 2
5.0 / 3
f / 0
n // 2
f // 2
n % 3
-n * 2 + abs(n) - 1
id + f
n * 0.1
xor(id, 3)
id & 3 | 8
round(f)
ceil(f)
floor(f)
cast(if(id < 5, f, 0) as integer)
cast(id as ubigint)
cast(id as hugeint) * 9223372036854775807
cast(f as varchar)
cast(n as boolean)
cast(f as float)
try_cast(g as integer)
try_cast(n as tinyint)
u
u > 9007199254740992
cast(u as double)
f > 2.5
f = f
n = '7'
greatest(n, 1)
least(n, f, 2)
-2147483648 + id

-- Conditions and other types
null
n is null
n is not distinct from 7
(n > 0) is not true
n between -7 and 0.5
n in (7, null)
g not in ('a', 'c')
n > 0 or g = 'b' and not f < 0
nullif(n, 0)
case g when 'a' then 1 when 'b' then 2.5 end
case when n <> 0 then 700 // n else 0 end
case when id > 9 then error('never') else g end
d
d > '2000-01-01'
d + 1
cast(d as timestamp)
cast(d as timestamptz) is null
cast(d as timestamp) - timestamp '2026-01-01'
cast(md5(g) as uuid)
cast(md5(g) as blob)
map {'k': id}
