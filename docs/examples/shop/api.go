package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// These types hold only the fields that the shop uses. docs/openapi.yaml has them all.
type (
	order struct {
		OrderNo     string `json:"order_no"`
		UserID      string `json:"user_id"`
		Description string `json:"description"`
		Amount      int64  `json:"amount"`
		Credits     int64  `json:"credits,omitzero"`
	}
	payment struct {
		Method string `json:"method"`
		OpenID string `json:"openid"`
	}
	plan struct {
		PlanNo   string `json:"plan_no"`
		Name     string `json:"name"`
		Amount   int64  `json:"amount"`
		Interval string `json:"interval"`
	}
	subscription struct {
		SubscriptionNo string `json:"subscription_no"`
		PlanNo         string `json:"plan_no"`
		UserID         string `json:"user_id"`
		ManageURL      string `json:"manage_url,omitzero"`
	}
	invoice struct {
		ID     string    `json:"id"`
		Amount int64     `json:"amount"`
		DueAt  time.Time `json:"due_at"`
	}
	event struct {
		Type string
		Data struct {
			Order        order
			Invoice      invoice
			Subscription subscription
		}
	}
)

type daozhang struct{ url, key string }

var client = http.Client{Timeout: 30 * time.Second}

// call sends in and reads the answer into out. Either may be nil. Every call that the shop makes is safe to repeat.
func (d daozhang) call(method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, d.url+path, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+d.key)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= 300:
		return fmt.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer, out)
}
