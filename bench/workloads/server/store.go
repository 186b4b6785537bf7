package main

import (
	"errors"
	"sync"
)

var (
	errNoOrder     = errors.New("there is no such order")
	errWrongAmount = errors.New("the payment does not match the order's total")
)

type orderKey struct {
	shop string
	id   int
}

// A store holds every shop's orders. Each shop numbers its own, from 1.
type store struct {
	mu     sync.RWMutex
	orders map[orderKey]order
	lastID map[string]int
}

func newStore() *store {
	return &store{orders: map[orderKey]order{}, lastID: map[string]int{}}
}

func (s *store) add(shop string, o order) order {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID[shop]++
	o.ID = s.lastID[shop]
	o.Status = statusOpen
	o.Payment = nil
	o.TotalCents = o.total()
	s.orders[orderKey{shop, o.ID}] = o
	return o
}

func (s *store) get(key orderKey) (order, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	o, ok := s.orders[key]
	if !ok {
		return order{}, errNoOrder
	}
	return o, nil
}

func (s *store) pay(key orderKey, p payment) (order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.orders[key]
	if !ok {
		return order{}, errNoOrder
	}
	if p.Cents != o.TotalCents {
		return order{}, errWrongAmount
	}
	o.Status, o.Payment = statusPaid, &p
	s.orders[key] = o
	return o, nil
}

func (s *store) remove(key orderKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.orders[key]; !ok {
		return errNoOrder
	}
	delete(s.orders, key)
	return nil
}

// newest returns up to limit of a shop's orders, the newest first.
func (s *store) newest(shop string, limit int) []order {
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := []order{}
	for id := s.lastID[shop]; id > 0 && len(found) < limit; id-- {
		if o, ok := s.orders[orderKey{shop, id}]; ok {
			found = append(found, o)
		}
	}
	return found
}
