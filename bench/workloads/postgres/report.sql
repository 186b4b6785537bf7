\set first random(1, 19000)
INSERT INTO answers
SELECT country, sum(price) * 100 + count(DISTINCT maker) FROM items i JOIN makers m ON m.id = i.maker
WHERE i.id BETWEEN :first AND :first + 400 AND i.name NOT LIKE '%ab%' GROUP BY country ORDER BY 2 DESC, 1 LIMIT 3;
