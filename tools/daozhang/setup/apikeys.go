package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/apikeys"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/daozhang/keys/keyfiles"
)

// KeyHolder is the name on an API key.
type KeyHolder struct {
	Name     string      `json:"name"`
	Role     access.Role `json:"role"`
	Rotating bool        `json:"rotating"`
	// The limits are as in apikeys.Entry.
	ExpiresAt        time.Time    `json:"expires_at,omitzero"`
	DailyRefundLimit *payment.Fen `json:"daily_refund_limit,omitzero"`
}

// APIKeys lists who holds a key.
func (a *Admin) APIKeys(ctx context.Context) ([]KeyHolder, error) {
	held, err := awsstack.APIKeys.Read(ctx, a.Stack)
	if err != nil && !errors.Is(err, awsstack.ErrEmpty) {
		return nil, err
	}
	holders := []KeyHolder{}
	for i, entry := range held.Keys {
		if places := placesOf(&held, entry.Name); places[0] == i {
			holders = append(holders, KeyHolder{entry.Name, entry.Role, len(places) > 1, entry.ExpiresAt, entry.DailyRefundLimit})
		}
	}
	return holders, nil
}

// placesOf lists a name's keys, oldest first.
func placesOf(held *apikeys.Secret, name string) (places []int) {
	for i, entry := range held.Keys {
		if entry.Name == name {
			places = append(places, i)
		}
	}
	return places
}

// AddAPIKey makes a key under a new name.
func (a *Admin) AddAPIKey(ctx context.Context, name string, role access.Role, limits ...KeyLimit) error {
	key := keyfiles.NewAPIKey()
	entry := apikeys.Entry{Name: name, Role: role, SHA256: apikeys.Hash(key)}
	var which string
	if len(limits) > 0 {
		which = ", which " + applyLimits(&entry, limits)
	}
	_, err := awsstack.APIKeys.Edit(ctx, a.Stack, awsstack.Change{Action: "api_key.added", Subject: fmt.Sprintf("%s (%s%s)", name, role, which)}, func(held *apikeys.Secret) error {
		switch {
		case slices.ContainsFunc(held.Keys, func(e apikeys.Entry) bool { return e.SHA256 == entry.SHA256 }):
		case placesOf(held, name) != nil:
			return fmt.Errorf("there is already an API key named %s; replace it with `%s`", name, a.Stack.Command("setup api-keys rotate "+name))
		default:
			held.Keys = append(held.Keys, entry)
		}
		return nil
	})
	if err == nil {
		a.did("Made the %s key %s%s. It works within ten seconds.", role, name, which)
		a.show(kindAPIKey, name, key)
	}
	return err
}

func (a *Admin) editAPIKey(ctx context.Context, name string, change awsstack.Change, edit func(held *apikeys.Secret, places []int) error) error {
	_, err := awsstack.APIKeys.Edit(ctx, a.Stack, change, func(held *apikeys.Secret) error {
		places := placesOf(held, name)
		if places == nil {
			return fmt.Errorf("no API key is named %q; see `%s`", name, a.Stack.Command("setup api-keys list"))
		}
		return edit(held, places)
	})
	return err
}

// RotateAPIKey makes a second key with the name, role and limits of the first.
func (a *Admin) RotateAPIKey(ctx context.Context, name string) error {
	key, revoke := keyfiles.NewAPIKey(), a.Stack.Command("setup api-keys revoke "+name)
	err := a.editAPIKey(ctx, name, awsstack.Change{Action: "api_key.rotated", Subject: name}, func(held *apikeys.Secret, places []int) error {
		entry := held.Keys[places[len(places)-1]]
		if entry.SHA256 == apikeys.Hash(key) {
			return nil
		}
		if len(places) > 1 {
			return fmt.Errorf("%s already has two keys: first finish with `%s`, or call that rotation off by adding --new", name, revoke)
		}
		if apikeys.Expired(entry.ExpiresAt) {
			return fmt.Errorf("%s has expired, and so would its new key: first run `%s`", name, a.Stack.Command("setup api-keys limit "+name+" --expires WHEN"))
		}
		entry.SHA256 = apikeys.Hash(key)
		held.Keys = append(held.Keys, entry)
		return nil
	})
	if err == nil {
		a.did("Made a new key for %s. It works within ten seconds, and the old one goes on working.", name)
		a.show(kindAPIKey, name, key)
		a.next("Give it to the caller.")
		a.next("Then revoke the old one: %s", revoke)
	}
	return err
}

// RevokeAPIKey ends a rotation.
func (a *Admin) RevokeAPIKey(ctx context.Context, name string, which Which) error {
	err := a.editAPIKey(ctx, name, awsstack.Change{Action: "api_key.revoked", Subject: fmt.Sprintf("%s (%s)", name, which)}, func(held *apikeys.Secret, places []int) error {
		if len(places) == 1 {
			return fmt.Errorf("%s has only one key: rotate it first, or shut its holder out with `%s`", name, a.Stack.Command("setup api-keys remove "+name))
		}
		newest := held.Keys[places[len(places)-1]]
		held.Keys = slices.DeleteFunc(held.Keys, func(e apikeys.Entry) bool { return e.Name == name && (e == newest) == (which == New) })
		return nil
	})
	if err == nil {
		a.revoked(which, "key of "+name)
	}
	return err
}

// RemoveAPIKey drops every key of that name.
func (a *Admin) RemoveAPIKey(ctx context.Context, name string) error {
	err := a.editAPIKey(ctx, name, awsstack.Change{Action: "api_key.removed", Subject: name}, func(held *apikeys.Secret, _ []int) error {
		held.Keys = slices.DeleteFunc(held.Keys, func(e apikeys.Entry) bool { return e.Name == name })
		return nil
	})
	if err == nil {
		a.did("Removed %s. Its keys stop working within a minute.", name)
	}
	return err
}
