package wechat

import (
	"compress/gzip"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/wechatpay-apiv3/wechatpay-go/core"
	"github.com/wechatpay-apiv3/wechatpay-go/core/auth/validators"

	"daozhang/shared/channel"
	"daozhang/shared/channel/billtext"
	"daozhang/shared/channel/wechat/wechatbill"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

// Bills is WeChat Pay's bills, for which the SDK has no service.
type Bills struct{ Client *Client }

var _ channel.BillSource = Bills{}

// BillAccount implements channel.BillSource.
func (b Bills) BillAccount(ctx context.Context) (string, []string, error) {
	account, err := b.Client.account(ctx)
	if err != nil {
		return "", nil, err
	}
	// A sub-merchant's rows carry its provider's appid, whichever app the buyer was in.
	return account.payee(), account.buyerAppIDs(), nil
}

// ReadBill implements channel.BillSource.
func (b Bills) ReadBill(ctx context.Context, from io.Reader, encoding string, each func(*bill.Row) error) (bill.Summary, error) {
	account, err := b.Client.account(ctx)
	if err != nil {
		return bill.Summary{}, err
	}
	// A service provider's own bill also lists every sub-merchant's rows, which are reconciled in their own.
	provider := account.partner && account.subMchID == ""
	var totals bill.Totals
	summary, err := wechatbill.Read(from, encoding, func(row *bill.Row) error {
		if provider && row.Account != account.mchID {
			return nil
		}
		totals.Add(row)
		return each(row)
	})
	summary.Totals = totals
	return summary, billtext.Refused(err)
}

// ReadFundBill implements channel.BillSource.
func (Bills) ReadFundBill(_ context.Context, from io.Reader) (bill.Funds, error) {
	funds, err := wechatbill.ReadFunds(from, "")
	return funds, billtext.Refused(err)
}

type billTicket struct {
	HashType    string `json:"hash_type"`
	HashValue   string `json:"hash_value"`
	DownloadURL string `json:"download_url"`
}

// DownloadBill implements channel.BillSource.
func (b Bills) DownloadBill(ctx context.Context, date payment.Date, to io.Writer) error {
	return b.fetch(ctx, "bill", to, func(account *Account) string {
		return "/v3/bill/tradebill?bill_type=ALL&tar_type=GZIP&bill_date=" + string(date) + account.subMerchantParameter("&")
	})
}

// DownloadFundBill implements channel.BillSource. Takings and withdrawals go through the basic account.
func (b Bills) DownloadFundBill(ctx context.Context, date payment.Date, to io.Writer) error {
	account, err := b.Client.account(ctx)
	if err != nil {
		return err
	}
	// The call takes no sub-merchant, and would give the service provider's own balance.
	if account.subMchID != "" {
		return channel.ErrNoFundBills
	}
	return b.fetch(ctx, "fund_bill", to, func(*Account) string {
		return "/v3/bill/fundflowbill?account_type=BASIC&tar_type=GZIP&bill_date=" + string(date)
	})
}

// fetch applies for a bill. The download's URL lasts only minutes, so it is used at once.
func (b Bills) fetch(ctx context.Context, operation string, to io.Writer, path func(*Account) string) error {
	var (
		ticket  billTicket
		missing error
	)
	err := b.Client.call(ctx, operation, func(ctx context.Context, s *session) (err error) {
		ticket, err = answerOf[billTicket](s.get(ctx, path(s.account)))
		if api, ok := errors.AsType[*core.APIError](err); ok {
			switch strings.ReplaceAll(api.Code, "_", "") {
			case "STATEMENTCREATING":
				missing, err = channel.ErrBillNotReady, nil
			case "NOSTATEMENTEXIST":
				missing, err = channel.ErrNoBill, nil
			}
		}
		return err
	})
	if err != nil || missing != nil {
		return errors.Join(err, missing)
	}
	s, err := b.Client.session(ctx)
	if err != nil {
		return err
	}
	if err := s.download(ctx, ticket, to); err != nil {
		// Whatever went wrong with this ticket, the next one may do.
		failed, _ := classify(operation, err)
		return &channel.Error{Kind: channel.Unknown, Message: "download the bill: " + failed.Message}
	}
	return nil
}

// The download is not signed. What vouches for it is the signed hash of its inflated bytes.
func (s *session) download(ctx context.Context, ticket billTicket, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, channel.DownloadTimeout)
	defer cancel()
	// Only the path is taken, so our signed request goes to WeChat Pay's own hosts and no other.
	address, err := url.Parse(strings.TrimSpace(ticket.DownloadURL))
	if err != nil || !strings.HasPrefix(address.Path, "/") || !strings.EqualFold(ticket.HashType, "SHA1") {
		return channel.UnusableAnswer("it gives no download with a SHA1 hash")
	}
	result, err := s.unverified().get(ctx, address.RequestURI())
	if err != nil {
		return err
	}
	defer func() { _ = result.Response.Body.Close() }()
	hash := sha1.New()
	inflated, err := gzip.NewReader(io.TeeReader(result.Response.Body, to))
	if err == nil {
		_, err = io.Copy(hash, inflated)
	}
	if err != nil {
		return channel.UnusableAnswer("the file did not arrive whole: " + err.Error())
	}
	if !strings.EqualFold(hex.EncodeToString(hash.Sum(nil)), ticket.HashValue) {
		return channel.UnusableAnswer("the file does not match its hash")
	}
	return nil
}

// unverified is for the two answers that are vouched for by something other than a key we hold.
func (s *session) unverified() *session {
	return &session{core.NewClientWithValidator(s.Client, &validators.NullValidator{}), s.account}
}
