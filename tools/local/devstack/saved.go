package devstack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"daozhang/shared/rules/payment"
	"daozhang/tools/daozhang/backup"
	"daozhang/tools/simkit"
)

const (
	savedName = "dev.json"
	saveEvery = 200 * time.Millisecond
)

// saved is what a data folder holds beside a backup.
type saved struct {
	URL      string         `json:"url"`
	Mark     payment.Mark   `json:"mark"`
	Accounts []savedAccount `json:"accounts"`
	// ClockOffset is how far the stack's clock is ahead of the real one.
	ClockOffset simkit.Duration `json:"clock_offset,omitzero"`
	// Secrets are as they stand, and Configured as the options made them.
	Secrets    map[string]string `json:"secrets"`
	Configured map[string]string `json:"configured"`
}

type savedAccount struct {
	Name   payment.Merchant `json:"name"`
	Info   Info             `json:"info"`
	Wechat json.RawMessage  `json:"wechat,omitzero"`
	Alipay json.RawMessage  `json:"alipay"`
}

// read gives the last save, or nil if there is none. The trades in it are pointed at the stack's present URL.
func (d *DataFolder) read(url string) (last *saved, _ error) {
	if d == nil || !d.has(latest) {
		return nil, nil
	}
	text, err := os.ReadFile(d.in(latest, savedName))
	if err == nil {
		last = new(saved)
		err = json.Unmarshal(text, last)
	}
	if err == nil {
		err = json.Unmarshal(bytes.ReplaceAll(text, []byte(`"`+last.URL+"/"), []byte(`"`+url+"/")), last)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.in(latest, savedName), err)
	}
	return last, nil
}

// Port is the one that the stack last listened on, or zero.
func (d *DataFolder) Port() uint16 {
	last, _ := d.read("") // Start reports a save that cannot be read
	if last == nil || len(last.Accounts) == 0 {
		return 0
	}
	address, _ := netip.ParseAddrPort(last.Accounts[0].Info.ListenAddress)
	return address.Port()
}

// loadAccounts gives each merchant its keys and trades. The simulators' ids follow from the order of the merchants, so that must not change.
func (s *Stack) loadAccounts(last *saved) error {
	for i, was := range last.Accounts {
		if i >= len(s.Accounts) || s.Accounts[i].Name != was.Name || s.Accounts[i].Info.MchID != was.Info.MchID || s.Accounts[i].Sub.MchID != was.Info.SubMchID {
			return fmt.Errorf("the saved merchant %s is missing or has other ids; give the same --merchant flags in the same order, and --partner as before", was.Name)
		}
		view := s.As(was.Name)
		if was.Wechat != nil {
			if err := view.Sim.Load(was.Wechat); err != nil {
				return fmt.Errorf("load the WeChat Pay simulator: %w", err)
			}
		}
		if err := view.Alipay.Load(was.Alipay); err != nil {
			return fmt.Errorf("load the Alipay simulator: %w", err)
		}
	}
	for i, account := range s.Accounts {
		info := s.As(account.Name).newInfo(s.Info.SimURL)
		if i < len(last.Accounts) {
			was := last.Accounts[i].Info
			info.APIKey, info.OperatorKey, info.SupportKey, info.WebhookSecret = was.APIKey, was.OperatorKey, was.SupportKey, was.WebhookSecret
		}
		account.Info = info
	}
	s.listMerchants()
	return nil
}

// resume puts back the secrets, the tables and the bucket. A secret that the options now fill differently is left as they made it.
func (s *Stack) resume(ctx context.Context, last *saved) (err error) {
	if s.configuredSecrets, err = s.secretValues(ctx); err != nil || last == nil {
		return err
	}
	for name, value := range last.Secrets {
		if now := s.configuredSecrets[name]; now == "" || now == last.Configured[name] {
			if err := s.putSecretText(ctx, name, value); err != nil {
				return err
			}
		}
	}
	restore, err := backup.Prepare(ctx, s.options.Data.in(latest), s.Data())
	if err != nil {
		return fmt.Errorf("load the saved state: %w", err)
	}
	return restore.Run(ctx)
}

func (s *Stack) secretValues(ctx context.Context) (map[string]string, error) {
	client, values := secretsmanager.NewFromConfig(s.Cloud.AWSConfig()), map[string]string{}
	for _, name := range s.Cloud.Secrets() {
		out, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: new(s.Cloud.PhysicalID(name))})
		if _, empty := errors.AsType[*types.ResourceNotFoundException](err); empty {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		if out.SecretString != nil {
			values[name] = *out.SecretString
		}
	}
	return values, nil
}

// Data is the stack as a backup sees it.
func (s *Stack) Data() backup.Stack {
	env, config := s.Cloud.Environment("ApiFunction"), s.Cloud.AWSConfig()
	return backup.Stack{
		Name: s.options.Name, Version: env["VERSION"], Mark: cmp.Or(payment.Mark(env["STACK_MARK"]), payment.MarkOf(env["STACK_ID"])),
		Inbox: env["INBOX_TABLE"], Ledger: env["LEDGER_TABLE"], Bucket: env["BILLS_BUCKET"],
		DynamoDB: dynamodb.NewFromConfig(config), S3: s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }),
	}
}

// capture reads the simulators after the tables, so that they know every trade that the tables do.
func (s *Stack) capture(ctx context.Context, folder string) error {
	manifest, err := backup.Take(ctx, s.Data(), folder)
	if err != nil {
		return err
	}
	state := saved{URL: s.Info.SimURL, Mark: manifest.Mark, Configured: s.configuredSecrets, ClockOffset: simkit.Duration(s.clock.Offset())}
	if state.Secrets, err = s.secretValues(ctx); err != nil {
		return err
	}
	for _, account := range s.Accounts {
		one := savedAccount{Name: account.Name, Info: account.Info}
		if account.provider == "" {
			if one.Wechat, err = account.Sim.Save(); err != nil {
				return err
			}
		}
		if one.Alipay, err = account.Alipay.Save(); err != nil {
			return err
		}
		state.Accounts = append(state.Accounts, one)
	}
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, savedName), text, 0o600)
}

// Save writes the stack's state of one moment into its data folder.
func (s *Stack) Save(ctx context.Context) error {
	err := s.options.Data.replace(func(folder string) error {
		return s.Cloud.Still(func() error { return s.capture(ctx, folder) })
	})
	if err != nil {
		return fmt.Errorf("save the state in %s: %w", s.options.Data.path, err)
	}
	return nil
}

// KeepSaving saves soon after each change until ctx ends. It then halts the stack, and saves for the last time.
func (s *Stack) KeepSaving(ctx context.Context) error {
	saving := context.WithoutCancel(ctx)
	for wait, savedAt := saveEvery, int64(-1); ; {
		select {
		case <-ctx.Done():
			// A webhook that has just been answered gets a moment to be recorded, so that it is not sent again.
			time.Sleep(saveEvery)
			s.Cloud.Halt()
			return s.Save(saving)
		case <-time.After(wait):
		}
		wait = saveEvery
		if changes := s.Cloud.Writes() + s.posts.Load(); changes != savedAt {
			began := time.Now()
			if err := s.Save(saving); err != nil {
				return err
			}
			// Writes wait for a save, so saves take a quarter of the time at most.
			wait, savedAt = max(saveEvery, 3*time.Since(began)), changes
		}
	}
}

// countingPosts notices what may have changed a simulator alone.
func (s *Stack) countingPosts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			defer s.posts.Add(1)
		}
		next.ServeHTTP(w, r)
	})
}
