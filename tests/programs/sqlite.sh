#!/bin/sh
sqlite3 :memory: <<'END'
CREATE TABLE items (id INTEGER PRIMARY KEY, kind INTEGER, name TEXT);
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 60000)
INSERT INTO items SELECT n, n * 7919 % 17, printf('%d %.*c', n * 31 % 9973, n % 200, 'x') FROM numbers;
CREATE INDEX by_name ON items (name);
DELETE FROM items WHERE id % 3 = 0;
VACUUM;
SELECT kind, count(DISTINCT name), length(group_concat(name)) FROM items GROUP BY kind;
PRAGMA integrity_check;
END
