package access

import (
	"context"
	"time"

	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
)

// SignIn is a person's stay in the console. It holds neither their key nor their cookie's token.
// What has expired is deleted some time later, so readers check the time themselves.
type SignIn struct {
	TokenHash string    `json:"token_hash"`
	KeyHash   string    `json:"key_hash"`
	Role      string    `json:"role"`
	ExpiresAt time.Time `json:"expires_at"`
}

func signInKey(tokenHash string) table.Key { return table.Single("signin", tokenHash) }

var signIns = engine.Kind[SignIn]{Place: func(s *SignIn) table.Item { return table.Item{Key: signInKey(s.TokenHash), DeleteAfter: s.ExpiresAt} }}

// SignInOf returns table.ErrNotFound if there is none.
func SignInOf(ctx context.Context, store table.Store, tokenHash string) (SignIn, error) {
	return signIns.Get(ctx, store, signInKey(tokenHash))
}

// Begin stores the sign-in.
func (s SignIn) Begin(ctx context.Context, store table.Store) error {
	return engine.Add(ctx, store, signIns.Item(&s))
}

// End deletes the sign-in. A repeat changes nothing.
func (s SignIn) End(ctx context.Context, store table.Store) error {
	return store.Write(ctx, table.Write{Item: table.Item{Key: signInKey(s.TokenHash)}, Op: table.Delete})
}

// FormOutcome is what a person was told of a form.
type FormOutcome struct {
	Message string `json:"message"`
	Detail  string `json:"detail,omitzero"`
}

func (s SignIn) form(formHash string) table.Item {
	it := signIns.Place(&s)
	it.Sort = table.Join("form", formHash)
	return it
}

func (s SignIn) outcomes(formHash string) engine.Kind[FormOutcome] {
	return engine.Kind[FormOutcome]{Place: func(*FormOutcome) table.Item { return s.form(formHash) }}
}

// UseForm notes that a form has been sent during the sign-in. A repeat returns engine.ErrDuplicate.
func (s SignIn) UseForm(ctx context.Context, store table.Store, formHash string) error {
	return engine.Add(ctx, store, s.form(formHash))
}

// EndForm keeps a form's outcome, so that a repeat can be told the same.
func (s SignIn) EndForm(ctx context.Context, store table.Store, formHash string, outcome FormOutcome) error {
	return store.Write(ctx, table.Write{Item: s.outcomes(formHash).Item(&outcome)})
}

// OutcomeOf is zero for a form that has not ended.
func (s SignIn) OutcomeOf(ctx context.Context, store table.Store, formHash string) (FormOutcome, error) {
	it, err := store.Get(ctx, s.form(formHash).Key)
	if err != nil || it.Doc == "" {
		return FormOutcome{}, err
	}
	return s.outcomes(formHash).Decode(it)
}
