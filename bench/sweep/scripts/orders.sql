CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
INSERT INTO orders SELECT i, printf('c%02d', i * 7 % 41), i * 31 % 997 / 4.0 FROM n;
CREATE INDEX by_customer ON orders(customer);
.mode box
SELECT customer, sum(price), rank() OVER (ORDER BY sum(price)) FROM orders GROUP BY customer;
.mode json
SELECT * FROM orders WHERE customer LIKE '%7' ORDER BY price, id LIMIT 20;
