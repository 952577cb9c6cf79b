-- The table `t` of the other files here: nulls, empty values, and text that engines treat differently.
select
    id, g, n, cast(f as double) as f, txt, l, s, j, cast(u as ubigint) as u, cast(d as date) as d
from (values
    (1, 'a', 7, 3.5, E'Hello  wörld 12\nl2\n', [3, 1, 2], {'a': 1, 'b': 'x'}, '{"a": {"b": "x"}, "l": [1, 2]}', 18446744073709551615, '2026-01-31'),
    (2, 'a', -7, 2.5, 'A.B 😀 İ ΟΔΟΣ ß', [1, 1, null], {'a': null, 'b': 'y'}, '{"a": {"b": 2}}', 0, '1500-02-28'),
    (3, 'b', 0, -0.5, chr(160) || E' pad\r\t' || chr(11) || chr(12288), [], null, '{}', 9007199254740993, null),
    (4, 'b', null, null, null, null, {'a': 1, 'b': null}, null, null, '2026-12-25'),
    (5, null, 300, 'nan', E'it''s \\ ${java:version} `x` %_', [10, 20], {'a': 0, 'b': ''}, '[]', 1, '1970-01-01'),
    (6, '', 1, 1e18, '', [null], {'a': 1, 'b': 'a'}, 'null', 2, '2000-02-29')
) as rows (id, g, n, f, txt, l, s, j, u, d)
