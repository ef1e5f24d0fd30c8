// Package webhook delivers events over HTTP, signed as Standard Webhooks.
package webhook

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"daozhang/shared/app/delivery"
	"daozhang/shared/rules/payment"
)

const (
	maxEndpoints   = 20
	secretPrefix   = "whsec_"
	minSecretBytes = 24
)

// Secret is the format of the WebhooksSecret.
type Secret struct {
	// Endpoints must be there, if only as an empty list, so that nobody goes without webhooks by accident.
	Endpoints []Endpoint `json:"endpoints"`
}

// Endpoint is one receiver.
type Endpoint struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// PreviousSecret also signs, while a receiver is being moved to a new secret.
	PreviousSecret string `json:"previous_secret,omitzero"`
	// Events are the types that it wants. None means all.
	Events   []payment.EventType `json:"events,omitzero"`
	Schedule string              `json:"schedule,omitzero"`
	RetryAll bool                `json:"retry_all,omitzero"`
}

// Destinations checks a Secret. An endpoint with no schedule of its own is left with none.
func (c *Client) Destinations(secret Secret) ([]delivery.Destination, error) {
	if secret.Endpoints == nil || len(secret.Endpoints) > maxEndpoints {
		return nil, fmt.Errorf("endpoints must list from 0 to %d endpoints", maxEndpoints)
	}
	var destinations []delivery.Destination
	for i, endpoint := range secret.Endpoints {
		destination, err := c.destination(endpoint)
		if err == nil && slices.ContainsFunc(destinations, func(d delivery.Destination) bool { return d.Name == endpoint.Name }) {
			err = errors.New("name is already taken")
		}
		if err != nil {
			return nil, fmt.Errorf("endpoint %d (%.64q): %w", i+1, endpoint.Name, err)
		}
		destinations = append(destinations, destination)
	}
	return destinations, nil
}

func (c *Client) destination(endpoint Endpoint) (d delivery.Destination, err error) {
	if err := payment.ValidateNumber("name", endpoint.Name); err != nil {
		return d, err
	}
	target, err := url.Parse(strings.TrimSpace(endpoint.URL))
	if err != nil || target.Hostname() == "" || target.Scheme != "https" && (target.Scheme != "http" || !c.allowHTTP) {
		return d, errors.New("url must be an https URL")
	}
	for _, eventType := range endpoint.Events {
		if !slices.Contains(payment.EventTypes, eventType) {
			return d, fmt.Errorf("events lists %.64q, which is not one of %v", eventType, payment.EventTypes)
		}
	}
	to := &sender{client: c.http, url: target.String()}
	for i, text := range []string{endpoint.Secret, endpoint.PreviousSecret} {
		if i > 0 && text == "" {
			continue
		}
		signer, err := parseSigningSecret(text)
		if err != nil {
			return d, err
		}
		to.signers = append(to.signers, signer)
	}
	d = delivery.Destination{Name: endpoint.Name, Host: target.Host, Types: endpoint.Events, RetryAll: endpoint.RetryAll, Sender: to}
	if endpoint.Schedule != "" {
		d.Schedule, err = delivery.ParseSchedule(endpoint.Schedule)
	}
	return d, err
}

func parseSigningSecret(text string) (*standardwebhooks.Webhook, error) {
	encoded, prefixed := strings.CutPrefix(strings.TrimSpace(text), secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < minSecretBytes {
		return nil, fmt.Errorf("a secret must be %s and then at least %d random bytes in base64", secretPrefix, minSecretBytes)
	}
	return standardwebhooks.NewWebhookRaw(key)
}
