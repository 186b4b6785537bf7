package main

import (
	"fmt"
	"net/mail"
	"regexp"
	"strings"
	"time"
)

type status string

const (
	statusOpen status = "open"
	statusPaid status = "paid"
)

type order struct {
	ID         int               `json:"id"`
	Status     status            `json:"status"`
	Placed     time.Time         `json:"placed"`
	Customer   customer          `json:"customer"`
	Items      []item            `json:"items"`
	Labels     map[string]string `json:"labels,omitempty"`
	Payment    *payment          `json:"payment,omitempty"`
	TotalCents int               `json:"totalCents"`
}

type customer struct {
	Name    string  `json:"name"`
	Email   string  `json:"email"`
	Address address `json:"address"`
}

type address struct {
	Lines   []string `json:"lines"`
	Country string   `json:"country"`
}

type item struct {
	SKU        string  `json:"sku"`
	Title      string  `json:"title"`
	Quantity   int     `json:"quantity"`
	PriceCents int     `json:"priceCents"`
	Kilograms  float64 `json:"kilograms"`
	Gift       bool    `json:"gift,omitempty"`
}

type payment struct {
	Method string `json:"method"`
	Cents  int    `json:"cents"`
}

var skuPattern = regexp.MustCompile(`^[A-Z]{2,4}-[0-9]{3,6}$`)

// faults says what is wrong with a new order, by field.
func (o order) faults() map[string]string {
	faults := map[string]string{}
	if strings.TrimSpace(o.Customer.Name) == "" {
		faults["customer.name"] = "is missing"
	}
	if _, err := mail.ParseAddress(o.Customer.Email); err != nil {
		faults["customer.email"] = "is not an email address"
	}
	if len(o.Customer.Address.Country) != 2 {
		faults["customer.address.country"] = "must have two letters"
	}
	if len(o.Items) == 0 {
		faults["items"] = "is empty"
	}
	for i, it := range o.Items {
		if !skuPattern.MatchString(it.SKU) {
			faults[fmt.Sprintf("items[%d].sku", i)] = "is malformed"
		}
		if it.Quantity < 1 {
			faults[fmt.Sprintf("items[%d].quantity", i)] = "must be positive"
		}
	}
	return faults
}

func (o order) total() int {
	cents := 0
	for _, it := range o.Items {
		cents += it.Quantity * it.PriceCents
	}
	return cents
}

type sales struct {
	Orders    int                       `json:"orders"`
	ByCountry map[string]map[status]int `json:"centsByCountry"`
}

func sumSales(orders []order) sales {
	s := sales{Orders: len(orders), ByCountry: map[string]map[status]int{}}
	for _, o := range orders {
		country := o.Customer.Address.Country
		if s.ByCountry[country] == nil {
			s.ByCountry[country] = map[status]int{}
		}
		s.ByCountry[country][o.Status] += o.TotalCents
	}
	return s
}
