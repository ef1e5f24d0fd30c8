package simkit

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Fields points at each field of a struct that outlives a restart, by the field's name. A field that does not is listed with nil.
type Fields map[string]any

// Saveable is a struct with unexported fields. To save a new field, add it to its struct's Saved.
type Saveable interface{ Saved() Fields }

// Encode writes value as JSON, with the Fields of every Saveable in it.
func Encode(value Saveable) ([]byte, error) {
	return json.Marshal(value, json.FormatNilSliceAsNull(true), jsontext.AllowInvalidUTF8(true),
		json.WithMarshalers(json.MarshalToFunc(func(encoder *jsontext.Encoder, value Saveable) error {
			fields := value.Saved()
			maps.DeleteFunc(fields, func(_ string, field any) bool { return field == nil })
			return json.MarshalEncode(encoder, fields)
		})))
}

// Decode reads what Encode wrote. A field that was not saved keeps its value.
func Decode(text []byte, into Saveable) error {
	return json.Unmarshal(text, into, json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value Saveable) error {
		var saved map[string]jsontext.Value
		if err := json.UnmarshalDecode(decoder, &saved); err != nil {
			return err
		}
		for name, field := range value.Saved() {
			if field != nil && saved[name] != nil {
				if err := json.Unmarshal(saved[name], field, decoder.Options()); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return nil
	})))
}

// Unlisted names the fields of these structs that their Saved does not mention, so that a test can catch one that was forgotten.
func Unlisted(values ...Saveable) (names []string) {
	for _, value := range values {
		of := reflect.TypeOf(value).Elem()
		for field := range of.Fields() {
			if _, listed := value.Saved()[field.Name]; !listed {
				names = append(names, of.Name()+"."+field.Name)
			}
		}
	}
	return names
}

// SavedKey saves the key that it points at, as PEM.
type SavedKey struct{ Key **rsa.PrivateKey }

// MarshalText implements encoding.TextMarshaler.
func (k SavedKey) MarshalText() ([]byte, error) { return []byte(PrivateKeyPEM(*k.Key)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *SavedKey) UnmarshalText(text []byte) error {
	block, _ := pem.Decode(text)
	if block == nil {
		return errors.New("the key is not PEM")
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, isRSA := parsed.(*rsa.PrivateKey)
	if !isRSA {
		return errors.Join(errors.New("the key is not RSA"), err)
	}
	*k.Key = key
	return nil
}

// SavedKeys saves the engine's keys for those purposes. Loading them replaces the keys of its seat.
func (e *Engine) SavedKeys(purposes ...string) Saveable { return &seatKeys{e, purposes} }

type seatKeys struct {
	engine   *Engine
	purposes []string
}

func (k *seatKeys) Saved() Fields {
	fields := Fields{}
	for _, purpose := range k.purposes {
		fields[purpose] = &seatKey{k.engine, purpose}
	}
	return fields
}

type seatKey struct {
	engine  *Engine
	purpose string
}

func (k *seatKey) MarshalText() ([]byte, error) {
	return SavedKey{new(k.engine.Key(k.purpose))}.MarshalText()
}

func (k *seatKey) UnmarshalText(text []byte) error {
	var key *rsa.PrivateKey
	if err := (&SavedKey{&key}).UnmarshalText(text); err != nil {
		return err
	}
	process.Lock()
	defer process.Unlock()
	process.keys[keyName{k.engine.seat, k.purpose}] = func() *rsa.PrivateKey { return key }
	return nil
}

// Hold keeps the funds as they are until release is called. It comes before a simulator's own lock.
func (f *Funds) Hold() (release func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

// Saved implements Saveable, for one who holds the funds.
func (f *Funds) Saved() Fields {
	return Fields{"entries": &f.entries, "behavior": nil, "Trades": nil, "Now": nil, "mu": nil}
}
