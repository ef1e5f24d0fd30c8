package setup

import (
	"context"
	"errors"
	"fmt"

	"daozhang/shared/channel/wechat"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/daozhang/keys/keyfiles"
	"daozhang/tools/daozhang/keys/wechatkeys"
)

// editAPIv2Keys asks WeChat Pay nothing, since no v3 call can prove a v2 key.
func (a *Admin) editAPIv2Keys(ctx context.Context, change awsstack.Change, edit func(*wechat.AccountSecret, pair[string]) error) error {
	if _, _, err := installed(ctx, a.Stack); err != nil {
		return err
	}
	_, err := awsstack.Account.Edit(ctx, a.Stack, change, func(held *wechat.AccountSecret) error {
		return edit(held, pair[string]{&held.APIv2Key, &held.PreviousAPIv2Key, "APIv2 key", a.Stack.Command("setup apiv2-key revoke")})
	})
	return err
}

// SetAPIv2Key switches on the route for v2 notifications. It overwrites no other key.
func (a *Admin) SetAPIv2Key(ctx context.Context, key string) error {
	key = keyfiles.Clean(key)
	err := a.editAPIv2Keys(ctx, awsstack.Change{Action: "apiv2_key.stored", Subject: "APIv2 key"}, func(held *wechat.AccountSecret, _ pair[string]) error {
		if err := wechatkeys.CheckAPIv2Key(key); err != nil {
			return err
		}
		if !fill(&held.APIv2Key, key) {
			return fmt.Errorf("the stack holds another APIv2 key: move to the new one with `%s`", a.Stack.Command("setup apiv2-key rotate"))
		}
		return nil
	})
	if err == nil {
		a.did("Stored the APIv2 key. Within a minute, v2 payment notifications that are signed with it are accepted.")
		a.next("Give your v2 orders the notify_url %s", a.Stack.NotifyURL(wechatkeys.V2Route))
		a.next("Pay one fen, since only a real notification proves the key.")
	}
	return err
}

// RotateAPIv2Key stores a second APIv2 key.
func (a *Admin) RotateAPIv2Key(ctx context.Context, key string) error {
	key = keyfiles.Clean(key)
	err := a.editAPIv2Keys(ctx, awsstack.Change{Action: "apiv2_key.rotated", Subject: "APIv2 key"}, func(held *wechat.AccountSecret, keys pair[string]) error {
		if held.APIv2Key == "" {
			return fmt.Errorf("there is no APIv2 key yet; begin with `%s`", a.Stack.Command("setup apiv2-key set"))
		}
		if err := wechatkeys.CheckAPIv2Key(key); err != nil {
			return err
		}
		return keys.rotate(key)
	})
	if err == nil {
		a.did("Stored the new APIv2 key. Within a minute, each v2 notification is tried with both.")
		a.afterSharedKeyRotation("apiv2-key")
	}
	return err
}

// RevokeAPIv2Key ends a rotation.
func (a *Admin) RevokeAPIv2Key(ctx context.Context, which Which) error {
	change := awsstack.Change{Action: "apiv2_key.revoked", Subject: fmt.Sprintf("APIv2 key (%s)", which)}
	err := a.editAPIv2Keys(ctx, change, func(_ *wechat.AccountSecret, keys pair[string]) error { return keys.revoke(which) })
	if err == nil {
		a.revoked(which, "APIv2 key")
	}
	return err
}

// RemoveAPIv2Key switches the route off.
func (a *Admin) RemoveAPIv2Key(ctx context.Context) error {
	err := a.editAPIv2Keys(ctx, awsstack.Change{Action: "apiv2_key.removed", Subject: "APIv2 key"}, func(held *wechat.AccountSecret, _ pair[string]) error {
		if held.APIv2Key == "" {
			return errors.New("there is no APIv2 key to remove")
		}
		if held.Mandates.Mode != "" {
			return fmt.Errorf("mandates are charged and ended with the APIv2 key; once none is signed, begin with `%s`", a.Stack.Command("setup mandates remove"))
		}
		held.APIv2Key, held.PreviousAPIv2Key = "", ""
		return nil
	})
	if err == nil {
		a.did("Removed the APIv2 key. v2 notifications are refused within a minute.")
	}
	return err
}
