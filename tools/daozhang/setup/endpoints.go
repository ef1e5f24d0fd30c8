package setup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"daozhang/shared/rules/payment"
	"daozhang/shared/webhook"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/daozhang/keys/keyfiles"
)

// Endpoint is a webhook endpoint without its secrets.
type Endpoint struct {
	Name string `json:"name"`
	// URL leaves out any password and query.
	URL      string              `json:"url"`
	Events   []payment.EventType `json:"events,omitzero"`
	Schedule string              `json:"schedule,omitzero"`
	RetryAll bool                `json:"retry_all"`
	Rotating bool                `json:"rotating"`
}

// Endpoints lists the webhook endpoints.
func (a *Admin) Endpoints(ctx context.Context) ([]Endpoint, error) {
	held, err := awsstack.Webhooks.Read(ctx, a.Stack)
	if err != nil && !errors.Is(err, awsstack.ErrEmpty) {
		return nil, err
	}
	endpoints := []Endpoint{}
	for _, e := range held.Endpoints {
		endpoints = append(endpoints, Endpoint{e.Name, bare(e.URL).String(), e.Events, e.Schedule, e.RetryAll, e.PreviousSecret != ""})
	}
	return endpoints, nil
}

func bare(text string) *url.URL {
	whole, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return &url.URL{}
	}
	return &url.URL{Scheme: whole.Scheme, Host: whole.Host, Path: whole.Path}
}

// endpointAdded names the host alone, since even a path may be a token.
func endpointAdded(name, url string) awsstack.Change {
	return awsstack.Change{Action: "endpoint.added", Subject: fmt.Sprintf("%s (%s)", name, bare(url).Host)}
}

func (a *Admin) announceEndpoint(endpoint webhook.Endpoint) {
	a.did("Added the endpoint %s at %s. It gets new events within a minute.", endpoint.Name, bare(endpoint.URL))
	a.show(kindWebhookSecret, endpoint.Name, endpoint.Secret)
}

// AddEndpoint adds an endpoint, and makes its secret.
func (a *Admin) AddEndpoint(ctx context.Context, endpoint webhook.Endpoint) error {
	endpoint.URL, endpoint.Secret = strings.TrimSpace(endpoint.URL), keyfiles.NewSigningSecret()
	_, err := awsstack.Webhooks.Edit(ctx, a.Stack, endpointAdded(endpoint.Name, endpoint.URL), func(held *webhook.Secret) error {
		if !slices.ContainsFunc(held.Endpoints, func(e webhook.Endpoint) bool { return e.Secret == endpoint.Secret }) {
			held.Endpoints = append(held.Endpoints, endpoint)
		}
		return nil
	})
	if err == nil {
		a.announceEndpoint(endpoint)
		a.next("Give the secret to the receiver, and check that it can be reached: %s", a.Stack.Command("doctor"))
	}
	return err
}

func (a *Admin) editEndpoint(ctx context.Context, name string, change awsstack.Change, edit func(held *webhook.Secret, at int) error) error {
	_, err := awsstack.Webhooks.Edit(ctx, a.Stack, change, func(held *webhook.Secret) error {
		at := slices.IndexFunc(held.Endpoints, func(e webhook.Endpoint) bool { return e.Name == name })
		if at < 0 {
			return fmt.Errorf("no endpoint is named %q; see `%s`", name, a.Stack.Command("setup endpoints list"))
		}
		return edit(held, at)
	})
	return err
}

// ChangeEndpoint edits an endpoint's settings. It keeps its name and secrets, and so the deliveries that it is owed.
func (a *Admin) ChangeEndpoint(ctx context.Context, name string, edit func(*webhook.Endpoint)) error {
	change, moved := awsstack.Change{Action: "endpoint.changed", Subject: name}, webhook.Endpoint{}
	// The audit log says where the events are to go, as it does for a new endpoint.
	if edit(&moved); moved.URL != "" {
		change.Subject = endpointAdded(name, moved.URL).Subject
	}
	var stored webhook.Endpoint
	err := a.editEndpoint(ctx, name, change, func(held *webhook.Secret, at int) error {
		endpoint := &held.Endpoints[at]
		edit(endpoint)
		endpoint.URL = strings.TrimSpace(endpoint.URL)
		stored = *endpoint
		return nil
	})
	if err == nil {
		a.did("Stored the settings of %s at %s, and kept its secret. They apply within a minute.", name, bare(stored.URL))
		a.next("Send it a test event: daozhang endpoints test %s", name)
	}
	return err
}

// RemoveEndpoint drops an endpoint and its secrets.
func (a *Admin) RemoveEndpoint(ctx context.Context, name string) error {
	err := a.editEndpoint(ctx, name, awsstack.Change{Action: "endpoint.removed", Subject: name}, func(held *webhook.Secret, at int) error {
		held.Endpoints = slices.Delete(held.Endpoints, at, at+1)
		return nil
	})
	if err == nil {
		a.did("Removed the endpoint %s. Deliveries that it was still owed become dead letters.", name)
	}
	return err
}

func (a *Admin) secretsOf(e *webhook.Endpoint) pair[string] {
	return pair[string]{&e.Secret, &e.PreviousSecret, "webhook secret of " + e.Name, a.Stack.Command("setup endpoints revoke " + e.Name)}
}

// RotateWebhookSecret makes a second secret for an endpoint. Webhooks then carry a signature by each.
func (a *Admin) RotateWebhookSecret(ctx context.Context, name string) error {
	secret := keyfiles.NewSigningSecret()
	err := a.editEndpoint(ctx, name, awsstack.Change{Action: "webhook_secret.rotated", Subject: name}, func(held *webhook.Secret, at int) error {
		if held.Endpoints[at].Secret == secret {
			return nil
		}
		return a.secretsOf(&held.Endpoints[at]).rotate(secret)
	})
	if err == nil {
		a.did("Made a new webhook secret for %s. Within a minute, every webhook is signed with both.", name)
		a.show(kindWebhookSecret, name, secret)
		a.next("Wait a minute, and give it to the receiver.")
		a.next("Then revoke the old one: %s", a.Stack.Command("setup endpoints revoke "+name))
	}
	return err
}

// RevokeWebhookSecret ends a rotation.
func (a *Admin) RevokeWebhookSecret(ctx context.Context, name string, which Which) error {
	change := awsstack.Change{Action: "webhook_secret.revoked", Subject: fmt.Sprintf("%s (%s)", name, which)}
	err := a.editEndpoint(ctx, name, change, func(held *webhook.Secret, at int) error { return a.secretsOf(&held.Endpoints[at]).revoke(which) })
	if err == nil {
		a.revoked(which, "webhook secret of "+name)
	}
	return err
}
