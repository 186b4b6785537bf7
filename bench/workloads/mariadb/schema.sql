-- Transactions read only what none of them writes, so their results do not depend on their order.
CREATE DATABASE shop;
USE shop;
CREATE TABLE makers (id int PRIMARY KEY, name varchar(40) NOT NULL, country int NOT NULL);
CREATE TABLE items (id int PRIMARY KEY, maker int NOT NULL, name varchar(40) NOT NULL, price decimal(8, 2) NOT NULL,
	KEY (maker));
CREATE TABLE accounts (id int PRIMARY KEY, spent bigint NOT NULL DEFAULT 0, orders int NOT NULL DEFAULT 0);
CREATE TABLE orders (id serial, account int NOT NULL, item int NOT NULL, cents bigint NOT NULL, KEY (account));
CREATE TABLE answers (client int PRIMARY KEY, answer bigint NOT NULL);
INSERT INTO makers SELECT seq, md5(seq), seq % 20 FROM seq_1_to_500;
INSERT INTO items SELECT seq, 1 + seq * 7 % 500, md5(concat('item', seq)), seq * 7919 % 100000 / 100 FROM seq_1_to_20000;
INSERT INTO accounts (id) SELECT seq FROM seq_1_to_5000;
ANALYZE TABLE makers, items, accounts;
