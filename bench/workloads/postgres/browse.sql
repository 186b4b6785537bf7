\set item random(1, 20000)
SELECT maker, hashtext(i.name || m.name) AS names FROM items i JOIN makers m ON m.id = i.maker WHERE i.id = :item \gset
SELECT id AS cheapest FROM items WHERE maker = :maker ORDER BY price, id LIMIT 1 \gset
INSERT INTO answers VALUES (:item, :names::bigint + :cheapest);
