package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strconv"
)

const (
	maxBodyBytes = 1 << 20
	maxLimit     = 100
)

// An endpoint answers with an HTTP status, and a body to encode unless it is nil.
type endpoint func(*store, *http.Request) (int, any)

type problem struct {
	Error  string            `json:"error"`
	Fields map[string]string `json:"fields,omitempty"`
}

func routes(s *store) http.Handler {
	mux := http.NewServeMux()
	for pattern, e := range map[string]endpoint{
		"POST /shops/{shop}/orders":             createOrder,
		"GET /shops/{shop}/orders":              listOrders,
		"GET /shops/{shop}/orders/{id}":         getOrder,
		"DELETE /shops/{shop}/orders/{id}":      deleteOrder,
		"PUT /shops/{shop}/orders/{id}/payment": payOrder,
		"GET /shops/{shop}/sales":               reportSales,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			code, body := e(s, r)
			respond(w, code, body)
		})
	}
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

func createOrder(s *store, r *http.Request) (int, any) {
	var o order
	if err := decode(r, &o); err != nil {
		return refuse(err)
	}
	if faults := o.faults(); len(faults) > 0 {
		return http.StatusUnprocessableEntity, problem{Error: "the order is not valid", Fields: faults}
	}
	return http.StatusCreated, s.add(r.PathValue("shop"), o)
}

func listOrders(s *store, r *http.Request) (int, any) {
	limit, err := limitOf(r)
	if err != nil {
		return refuse(err)
	}
	orders := s.newest(r.PathValue("shop"), limit)
	return http.StatusOK, map[string]any{"count": len(orders), "orders": orders}
}

func getOrder(s *store, r *http.Request) (int, any) {
	o, err := s.get(keyOf(r))
	if err != nil {
		return refuse(err)
	}
	return http.StatusOK, o
}

func deleteOrder(s *store, r *http.Request) (int, any) {
	if err := s.remove(keyOf(r)); err != nil {
		return refuse(err)
	}
	return http.StatusNoContent, nil
}

func payOrder(s *store, r *http.Request) (int, any) {
	var p payment
	if err := decode(r, &p); err != nil {
		return refuse(err)
	}
	o, err := s.pay(keyOf(r), p)
	if err != nil {
		return refuse(err)
	}
	return http.StatusOK, o
}

func reportSales(s *store, r *http.Request) (int, any) {
	limit, err := limitOf(r)
	if err != nil {
		return refuse(err)
	}
	return http.StatusOK, sumSales(s.newest(r.PathValue("shop"), limit))
}

func keyOf(r *http.Request) orderKey {
	id, _ := strconv.Atoi(r.PathValue("id")) // what is not a number matches no order
	return orderKey{r.PathValue("shop"), id}
}

func limitOf(r *http.Request) (int, error) {
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	return min(limit, maxLimit), err
}

func decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func refuse(err error) (int, problem) {
	code := http.StatusBadRequest
	switch {
	case errors.Is(err, errNoOrder):
		code = http.StatusNotFound
	case errors.Is(err, errWrongAmount):
		code = http.StatusConflict
	}
	return code, problem{Error: err.Error()}
}

func respond(w http.ResponseWriter, code int, body any) {
	if body == nil {
		w.WriteHeader(code)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Printf("server: %v", err)
	}
}
