package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
)

// A shop makes up requests, and keeps track of what the server should hold after them.
type shop struct {
	path   string
	mix    mix
	random *rand.Rand
	orders []order
	lastID int
}

type order struct{ id, cents int }

func newShop(number int, seed uint64, m mix) *shop {
	return &shop{
		path:   fmt.Sprintf("/shops/shop-%d", number),
		mix:    m,
		random: rand.New(rand.NewPCG(seed, uint64(number))),
	}
}

func (s *shop) next() exchange {
	if len(s.orders) == 0 {
		return s.create()
	}
	return pick(s.random, s.mix...)(s)
}

func (s *shop) create() exchange {
	body, cents := orderJSON(s.random, "@")
	s.lastID++
	s.orders = append(s.orders, order{s.lastID, cents})
	return exchange{http.MethodPost, s.path + "/orders", body, http.StatusCreated, totalText(cents)}
}

func (s *shop) createInvalid() exchange {
	body, _ := orderJSON(s.random, " at ")
	return exchange{http.MethodPost, s.path + "/orders", body, http.StatusUnprocessableEntity, `"customer.email"`}
}

func (s *shop) get() exchange {
	o := pick(s.random, s.orders...)
	return exchange{http.MethodGet, s.orderPath(o.id), "", http.StatusOK, totalText(o.cents)}
}

func (s *shop) getMissing() exchange {
	return exchange{http.MethodGet, s.orderPath(s.lastID + 1), "", http.StatusNotFound, `"error"`}
}

func (s *shop) list() exchange {
	limit := 2 + s.random.IntN(9)
	want := fmt.Sprintf(`"count":%d,`, min(limit, len(s.orders)))
	return exchange{http.MethodGet, fmt.Sprintf("%s/orders?limit=%d", s.path, limit), "", http.StatusOK, want}
}

func (s *shop) sales() exchange {
	limit := 20 + s.random.IntN(60)
	want := fmt.Sprintf(`"orders":%d,`, min(limit, len(s.orders)))
	return exchange{http.MethodGet, fmt.Sprintf("%s/sales?limit=%d", s.path, limit), "", http.StatusOK, want}
}

func (s *shop) pay() exchange {
	o := pick(s.random, s.orders...)
	body := fmt.Sprintf(`{"method":%q,"cents":%d}`, pick(s.random, "card", "transfer", "voucher"), o.cents)
	return exchange{http.MethodPut, s.orderPath(o.id) + "/payment", body, http.StatusOK, `"status":"paid"`}
}

func (s *shop) remove() exchange {
	i := s.random.IntN(len(s.orders))
	path := s.orderPath(s.orders[i].id)
	s.orders = slices.Delete(s.orders, i, i+1)
	return exchange{http.MethodDelete, path, "", http.StatusNoContent, ""}
}

func (s *shop) orderPath(id int) string { return fmt.Sprintf("%s/orders/%d", s.path, id) }

func totalText(cents int) string { return fmt.Sprintf(`"totalCents":%d}`, cents) }
