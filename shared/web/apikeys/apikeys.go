// Package apikeys says who is calling. Only the hashes of keys are stored.
package apikeys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
)

// Secret is the format of the ApiKeysSecret.
type Secret struct {
	Keys []Entry `json:"keys"`
}

// Entry is one key. Two may share a name while one replaces the other.
type Entry struct {
	Name string      `json:"name"`
	Role access.Role `json:"role"`
	// Merchant is whose books the key opens, and no other's. Empty is the default merchant.
	Merchant payment.Merchant `json:"merchant,omitzero"`
	// SHA256 is Hash of the key.
	SHA256 string `json:"sha256"`
	// ExpiresAt is when the key stops working. Zero is never.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// DailyRefundLimit is access.Caller.RefundLimit.
	DailyRefundLimit *payment.Fen `json:"daily_refund_limit,omitzero"`
}

func (e Entry) hash() string { return strings.ToLower(strings.TrimSpace(e.SHA256)) }

func (e Entry) owner() payment.Merchant { return cmp.Or(e.Merchant, payment.DefaultMerchant) }

// Identity is the holder of a key.
type Identity struct {
	access.Caller
	expiresAt time.Time
	// fault is set while one of the merchant's entries is invalid.
	fault error
}

// Expired reports whether the key has stopped working.
func (i Identity) Expired() bool { return Expired(i.expiresAt) }

// Expired reports whether a key with that ExpiresAt has stopped working.
func Expired(expiresAt time.Time) bool { return !expiresAt.IsZero() && !time.Now().Before(expiresAt) }

// Keys maps a key's hash to its holder. Looking up a hash tells a timing attack nothing about a key.
type Keys map[string]Identity

// Hash is what is stored of a key. Keys are long and random, so a fast hash is enough.
func Hash(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

// Parse checks a Secret.
func Parse(secret Secret) (Keys, error) {
	keys := Keys{}
	for i, entry := range secret.Keys {
		hash := entry.hash()
		decoded, hexErr := hex.DecodeString(hash)
		_, repeated := keys[hash]
		merchant := entry.owner()
		err := cmp.Or(payment.ValidateNumber("name", entry.Name), merchant.Validate())
		switch {
		case err != nil:
		case entry.Role != access.Merchant && entry.Role != access.Operator && entry.Role != access.Support:
			err = errors.New("role must be merchant, operator or support")
		case hexErr != nil || len(decoded) != sha256.Size:
			err = errors.New("sha256 must be the key's SHA-256 in hex, not the key")
		case hash == Hash(""):
			err = errors.New("sha256 is that of an empty key")
		case entry.DailyRefundLimit != nil && *entry.DailyRefundLimit < 0:
			err = errors.New("daily_refund_limit must be a whole number of fen, or 0 for no refunds")
		case repeated:
			err = errors.New("the same key is listed twice")
		}
		if err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
		caller := access.Caller{Merchant: merchant, Actor: payment.Actor(entry.Name), Role: entry.Role, RefundLimit: entry.DailyRefundLimit}
		keys[hash] = Identity{Caller: caller, expiresAt: entry.ExpiresAt}
	}
	return keys, nil
}

// ParseByMerchant reads the text of the ApiKeysSecret. An invalid entry stops the keys of its own merchant. One that cannot
// even be read stops itself alone, since it does not say for certain whose it is.
func ParseByMerchant(text string, report func(error)) (Keys, error) {
	list := Read(text)
	if len(list.Entries) == 0 {
		return Keys{}, list.Err
	}
	keys := Keys{}
	refuse := func(fault error, hashes ...string) {
		report(fault)
		for _, hash := range hashes {
			keys[hash] = Identity{fault: fmt.Errorf("the API key %w: %s", cached.ErrUnusable, fault.Error())}
		}
	}
	byOwner := list.ByOwner()
	for owner, entries := range byOwner {
		own, err := Parse(Secret{entries})
		if err != nil && len(byOwner) == 1 {
			return nil, err
		}
		var hashes []string
		for _, entry := range entries {
			hashes = append(hashes, entry.hash())
		}
		if err != nil {
			refuse(fmt.Errorf("merchant %.32q: %w", owner, err), hashes...)
		}
		for hash, identity := range own {
			if _, taken := keys[hash]; taken {
				refuse(fmt.Errorf("merchant %s: the key of %s is also listed for another merchant", owner, identity.Actor), hash)
			} else {
				keys[hash] = identity
			}
		}
	}
	if list.Err != nil {
		refuse(list.Err, list.Doubtful...)
	}
	return keys, nil
}

var (
	// ErrUnknown is a key that nobody holds.
	ErrUnknown = errors.New("unknown API key")
	// ErrExpired is a key that nobody holds any more. It is an ErrUnknown too.
	ErrExpired = fmt.Errorf("%w: it has expired", ErrUnknown)
)

// Identify finds a key's holder. It reads the secret again for a key that may just have been added or extended.
func Identify(ctx context.Context, keys *cached.Value[Keys], key string) (Identity, error) {
	hash, refusal := Hash(key), ErrUnknown
	for _, read := range []func(context.Context) (Keys, error){keys.Get, keys.Recent} {
		held, err := read(ctx)
		if err != nil {
			return Identity{}, err
		}
		switch identity, known := held[hash]; {
		case identity.Expired():
			refusal = ErrExpired
		case known:
			return identity, identity.fault
		}
	}
	return Identity{}, refusal
}
