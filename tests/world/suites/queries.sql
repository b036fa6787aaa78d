select 'balanced', sum(abalance), sum(abalance) = (select sum(bbalance) from pgbench_branches)
from pgbench_accounts;

create table documents as
select n, jsonb_build_object('tag', n % 97, 'text', repeat(md5(n::text), n % 20)) as body
from generate_series(1, 30000) n;
create index on documents using gin (body);
analyze documents;
select 'index', count(*), sum(n) from documents where body @> '{"tag": 5}';
select 'sort', md5(string_agg(body ->> 'text', '' order by body ->> 'text', n)) from documents;
select 'regexp', count(*) from documents where body ->> 'text' ~ '^([a-f]\d){2}';
select 'window', sum(place * n) from (
    select n, rank() over (partition by body -> 'tag' order by md5(n::text)) as place from documents
) ranked;

set parallel_setup_cost = 0;
set parallel_tuple_cost = 0;
select 'parallel', count(*), sum(abalance::bigint * n) from pgbench_accounts join documents on n = aid % 30000;

-- This loads LLVM into the server.
set jit_above_cost = 0;
select 'jit', sum(aid::bigint * bid + abalance) from pgbench_accounts;

delete from documents where n % 3 = 0;
vacuum full documents;
select 'vacuum', count(*), sum(length(body::text)) from documents;
