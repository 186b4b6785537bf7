package main

import (
	"fmt"
	"slices"
)

// A mix lists kinds of request, each as often as it is likely.
type mix []func(*shop) exchange

func mixNamed(name string) (mix, error) {
	type percent struct{ create, invalid, get, missing, list, sales, pay, remove int }
	p, ok := map[string]percent{
		"browsing": {create: 20, invalid: 2, get: 40, missing: 4, list: 18, sales: 6, pay: 7, remove: 3},
		"ordering": {create: 40, invalid: 5, get: 18, missing: 1, list: 8, sales: 3, pay: 18, remove: 7},
	}[name]
	if !ok {
		return nil, fmt.Errorf("unknown mix %q; choose from browsing, ordering", name)
	}
	return slices.Concat(
		slices.Repeat(mix{(*shop).create}, p.create),
		slices.Repeat(mix{(*shop).createInvalid}, p.invalid),
		slices.Repeat(mix{(*shop).get}, p.get),
		slices.Repeat(mix{(*shop).getMissing}, p.missing),
		slices.Repeat(mix{(*shop).list}, p.list),
		slices.Repeat(mix{(*shop).sales}, p.sales),
		slices.Repeat(mix{(*shop).pay}, p.pay),
		slices.Repeat(mix{(*shop).remove}, p.remove),
	), nil
}
