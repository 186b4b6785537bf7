\set account random(1, 5000)
\set item random(1, 20000)
\set amount random(1, 9)
BEGIN;
SELECT (price * 100 * :amount)::bigint AS cents FROM items WHERE id = :item \gset
UPDATE accounts SET spent = spent + :cents, orders = orders + 1 WHERE id = :account;
INSERT INTO orders (account, item, cents) VALUES (:account, :item, :cents);
COMMIT;
