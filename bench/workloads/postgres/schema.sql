-- Transactions read only what none of them writes, so their results do not depend on their order.
CREATE TABLE makers (id int PRIMARY KEY, name text NOT NULL, country int NOT NULL);
CREATE TABLE items (id int PRIMARY KEY, maker int NOT NULL REFERENCES makers, name text NOT NULL, price numeric(8, 2) NOT NULL);
CREATE TABLE accounts (id int PRIMARY KEY, spent bigint NOT NULL DEFAULT 0, orders int NOT NULL DEFAULT 0);
CREATE TABLE orders (id serial PRIMARY KEY, account int NOT NULL REFERENCES accounts, item int NOT NULL, cents bigint NOT NULL);
CREATE TABLE answers (question int NOT NULL, answer bigint NOT NULL);
INSERT INTO makers SELECT n, md5(n::text), n % 20 FROM generate_series(1, 500) n;
INSERT INTO items SELECT n, 1 + n * 7 % 500, md5('item' || n), n * 7919 % 100000 / 100.0 FROM generate_series(1, 20000) n;
INSERT INTO accounts SELECT generate_series(1, 5000);
CREATE INDEX ON items (maker);
CREATE INDEX ON orders (account);

VACUUM FREEZE ANALYZE makers, items, accounts;

