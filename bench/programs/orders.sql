-- Fills, indexes, changes and queries a table in memory.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, note TEXT);
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 80000)
INSERT INTO orders SELECT n, 'customer' || (n * 7919 % 5003), printf('%.*c', 10 + n % 200, 'x') FROM numbers;
CREATE INDEX by_customer ON orders (customer);
UPDATE orders SET note = upper(note) || customer WHERE id % 3 = 0;
DELETE FROM orders WHERE id % 7 = 0;
SELECT 'checksum ' || sum(length(notes))
FROM (SELECT group_concat(replace(note, 'xx', 'y')) AS notes FROM orders GROUP BY customer);
