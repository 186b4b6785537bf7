package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// orderJSON makes up an order and returns it with its total. The email address has at in place of its "@".
func orderJSON(r *rand.Rand, at string) (body string, cents int) {
	items := make([]string, 1+r.IntN(6))
	for i := range items {
		quantity, price := 1+r.IntN(5), 99+r.IntN(20000)
		cents += quantity * price
		items[i] = fmt.Sprintf(`{"sku":"%s-%d","title":%q,"quantity":%d,"priceCents":%d,"kilograms":%d.%d,"gift":%t}`,
			pick(r, "HW", "TOY", "BOOK"), 100+r.IntN(90000),
			pick(r, "Desk lamp", `Monitor, 27"`, "Salt & pepper mill", "Crème brûlée torch",
				"Atlas of rivers, second edition"),
			quantity, price, r.IntN(12), r.IntN(1000), r.IntN(8) == 0)
	}
	customer := fmt.Sprintf(`{"name":%q,"email":"buyer%d%sexample.com","address":{"lines":["%d %s",%q],"country":%q}}`,
		pick(r, "Ana Souza", "Jörg Weiß", "Mei Tanaka", "Sam O'Neill"), r.IntN(10000), at,
		1+r.IntN(300), pick(r, "Mill Lane", "Harbour Road", "Rua Nova"), pick(r, "Northfield", "Old Town", "Lakeside"),
		pick(r, "BR", "DE", "IE", "JP", "NZ", "US"))
	labels := pick(r, `null`, `{"channel":"web"}`,
		`{"channel":"app","campaign":"spring","note":"Ring twice.\nThanks!"}`)
	placed := time.Date(2025, time.January, 1, 0, 0, r.IntN(365*24*60*60), 0, time.UTC)
	return fmt.Sprintf(`{"placed":%q,"customer":%s,"items":[%s],"labels":%s}`,
		placed.Format(time.RFC3339), customer, strings.Join(items, ","), labels), cents
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
