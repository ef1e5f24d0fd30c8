package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	strictjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"daozhang/shared/app/reconcile"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

const (
	maxBodyBytes      = 64 << 10
	maxParameterBytes = 700
	maxMetadataDepth  = 10
	defaultLimit      = 50
	maxLimit          = 100
)

func invalidJSON(why string) error {
	return &payment.Error{Kind: payment.Invalid, Code: "invalid_json", Message: "the body must be one JSON object: " + why}
}

// fileBody is a body that is taken as it comes, and not as JSON.
type fileBody []byte

func readBody(request *http.Request, most int) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(request.Body, int64(most)+1))
	if len(raw) > most {
		err = &statusError{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body must be at most %d bytes", most)}
	}
	return raw, err
}

// decodeBody reads an empty body as an object with no fields.
func decodeBody[Body any](request *http.Request) (body Body, err error) {
	most, options := maxBodyBytes, []strictjson.Options(nil)
	switch into := any(&body).(type) {
	case *fileBody:
		*into, err = readBody(request, reconcile.MaxUploadBytes)
		return body, err
	case *usageBatch:
		// Each event is decoded again on its own, and strictly, so that a bad one does not fail the others.
		most, options = maxUsageBytes, []strictjson.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), eventsOnce}
	}
	raw, err := readBody(request, most)
	if err != nil {
		return body, err
	}
	if raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF"))); len(raw) == 0 {
		return body, nil
	}
	if raw[0] != '{' {
		return body, invalidJSON("it does not begin with {")
	}
	return body, decodeObject(raw, &body, options...)
}

// eventsOnce refuses a second list of events, which would otherwise take the place of the first.
var eventsOnce = strictjson.WithUnmarshalers(strictjson.UnmarshalFromFunc(func(_ *jsontext.Decoder, events *[]jsontext.Value) error {
	if *events != nil {
		return &jsontext.SyntacticError{JSONPointer: "/events", Err: jsontext.ErrDuplicateName}
	}
	return strictjson.SkipFunc
}))

// decodeObject, unlike encoding/json, refuses a repeated name, a name in another case and text that is not UTF-8.
// Any of those could make us read another amount than the merchant's own code checked.
func decodeObject[T any](raw []byte, into *T, options ...strictjson.Options) error {
	return explainJSON(strictjson.Unmarshal(raw, into, append(options, strictjson.RejectUnknownMembers(true))...))
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.Bool: "true or false", reflect.Struct: "an object", reflect.Map: "an object", reflect.Slice: "a list",
}

func explainJSON(err error) error {
	fieldAt := func(pointer jsontext.Pointer) string { return fmt.Sprintf("%.64s", pointer.LastToken()) }
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return payment.InvalidField(fieldAt(syntax.JSONPointer), "is given twice")
		}
		return invalidJSON(fmt.Sprintf("%v at byte %d", syntax.Err, syntax.ByteOffset))
	}
	mismatch, ok := errors.AsType[*strictjson.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, strictjson.ErrUnknownName):
		return payment.InvalidField(fieldAt(mismatch.JSONPointer), "is not a field of this request")
	case mismatch.GoType == reflect.TypeFor[time.Time]():
		return payment.InvalidField(fieldAt(mismatch.JSONPointer), "must be an RFC 3339 time, such as 2027-01-02T15:04:05+08:00")
	case mismatch.GoType == reflect.TypeFor[payment.Fen]():
		return payment.InvalidField(fieldAt(mismatch.JSONPointer), "must be a whole number of fen, such as 1999 for 19.99 yuan")
	}
	return payment.InvalidField(fieldAt(mismatch.JSONPointer), "must be %s", kindNames[mismatch.GoType.Kind()])
}

func checkQuery(request *http.Request, allowed []string) error {
	query, err := url.ParseQuery(request.URL.RawQuery)
	if err != nil {
		return &payment.Error{Kind: payment.Invalid, Code: "invalid_request", Message: "the query string is not URL-encoded"}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch values := query[name]; {
		case !slices.Contains(allowed, name):
			return payment.InvalidField(fmt.Sprintf("%.64s", name), "is not a parameter of this request")
		case len(values) > 1 || len(values[0]) > maxParameterBytes || !utf8.ValidString(values[0]):
			return payment.InvalidField(name, "must be given once, in at most %d bytes of UTF-8", maxParameterBytes)
		case values[0] == "" && name != "cursor":
			// A filter left empty by mistake would otherwise match everything.
			return payment.InvalidField(name, "must have a value, or be left out")
		}
	}
	return nil
}

func (c call) param(name string) string { return c.URL.Query().Get(name) }

func (c call) page(most int) (engine.PageRequest, error) {
	page := engine.PageRequest{Cursor: c.param("cursor"), Limit: defaultLimit}
	if text := c.param("limit"); text != "" {
		var err error
		if page.Limit, err = strconv.Atoi(text); err != nil || page.Limit < 1 || page.Limit > most {
			return page, payment.InvalidField("limit", "must be from 1 to %d", most)
		}
	}
	return page, nil
}

// canonicalMetadata sorts keys and drops spacing, so that a repeated request compares equal however it was serialised.
// Metadata is the merchant's own JSON and has no shape of ours.
func canonicalMetadata(raw json.RawMessage) (json.RawMessage, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil || depth(object) > maxMetadataDepth {
		return nil, payment.InvalidField("metadata", "must be a JSON object nested at most %d deep", maxMetadataDepth)
	}
	if len(object) == 0 {
		return nil, nil
	}
	return json.Marshal(object)
}

func depth(value any) (deepest int) {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		children = slices.Collect(maps.Values(value))
	case []any:
		children = value
	default:
		return 0
	}
	for _, child := range children {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

// paged serves a list in pages of at most that many.
func paged[T any](most int, list func(call, engine.PageRequest) (wire.List[T], error)) func(call, none) (wire.List[T], error) {
	return func(c call, _ none) (wire.List[T], error) {
		page, err := c.page(most)
		if err != nil {
			return wire.List[T]{}, err
		}
		return list(c, page)
	}
}
