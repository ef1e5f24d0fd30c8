package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"slices"
	"sync"
)

// receive is the only place that grants anything. An event can come more than once, and in any order.
func (s *shop) receive(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		return err
	}
	if err := s.verifier.Verify(body, r.Header); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return nil
	}
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return err
	}

	// Ship first, then confirm. If confirming fails, the event comes again and only the confirmation is left to do.
	switch order, invoice, club := e.Data.Order, e.Data.Invoice, e.Data.Subscription; e.Type {
	case "order.paid":
		// daozhang has granted a top-up's credits already.
		if order.Credits == 0 {
			s.warehouse.shipOnce("order "+order.OrderNo, order.UserID, order.Description)
		}
		return s.api.call("POST", "/v1/orders/"+order.OrderNo+"/fulfill", struct{}{}, nil)
	case "invoice.paid":
		s.warehouse.shipOnce("invoice "+invoice.ID, club.UserID, teaClub.Name)
		return s.api.call("POST", "/v1/invoices/"+invoice.ID+"/fulfill", struct{}{}, nil)
	case "subscription.renewal_upcoming", "subscription.past_due":
		// Your shop sends the buyer a message, with the amount, the date and the subscription's manage_url.
		log.Printf("remind %s to pay %d fen by %s", club.UserID, invoice.Amount, invoice.DueAt)
	}
	return nil
}

// warehouse stands for your database, where shipOnce is one transaction that inserts the key into a unique column.
type warehouse struct {
	mu      sync.Mutex
	keys    map[string]bool
	parcels map[string][]string
}

func (w *warehouse) shipOnce(key, user, parcel string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.keys[key] {
		w.keys[key] = true
		w.parcels[user] = append(w.parcels[user], parcel)
	}
}

func (w *warehouse) parcelsOf(user string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.parcels[user])
}
