package alipay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"daozhang/shared/channel"
	"daozhang/shared/channel/alipay/alipaybill"
	"daozhang/shared/channel/billtext"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/outbound"
)

// emptyAfter is how long after a day's end BILL_NOT_EXIST, which also means "not yet", may mean an empty day.
// That is seven hours after bills are usually ready, and before the day would count as late.
const emptyAfter = 16 * time.Hour

// Bills is Alipay's bills.
type Bills struct{ Client *Client }

var _ channel.BillSource = Bills{}

// BillAccount implements channel.BillSource. A row names no app.
func (b Bills) BillAccount(ctx context.Context) (string, []string, error) {
	account, err := b.Client.config.Account.Get(ctx)
	if err != nil {
		return "", nil, b.Client.secretError(ctx, err)
	}
	return account.sellerID, nil, nil
}

// ReadBill implements channel.BillSource.
func (Bills) ReadBill(_ context.Context, from io.Reader, encoding string, each func(*bill.Row) error) (bill.Summary, error) {
	summary, err := alipaybill.Read(from, encoding, each)
	return summary, billtext.Refused(err)
}

// ReadFundBill implements channel.BillSource.
func (b Bills) ReadFundBill(ctx context.Context, from io.Reader) (bill.Funds, error) {
	ours, _, err := b.BillAccount(ctx)
	if err != nil {
		return bill.Funds{}, err
	}
	funds, account, err := alipaybill.ReadFunds(from, "")
	if err == nil && account != "" && account != ours {
		funds, err = bill.Funds{}, &billtext.Error{Cause: fmt.Sprintf("the bill is of account %s, and this merchant's is %s", account, ours)}
	}
	return funds, billtext.Refused(err)
}

// DownloadBill implements channel.BillSource.
func (b Bills) DownloadBill(ctx context.Context, date payment.Date, to io.Writer) error {
	return b.fetch(ctx, billKind{"bill", "trade", alipaybill.CheckZip}, date, to)
}

// DownloadFundBill implements channel.BillSource.
func (b Bills) DownloadFundBill(ctx context.Context, date payment.Date, to io.Writer) error {
	return b.fetch(ctx, billKind{"fund_bill", "signcustomer", alipaybill.CheckFundsZip}, date, to)
}

type billKind struct {
	operation, billType string
	check               func(zip io.Reader) error
}

// fetch applies for a bill. The download's URL lasts 30 seconds, so it is used at once.
func (b Bills) fetch(ctx context.Context, kind billKind, date payment.Date, to io.Writer) error {
	var (
		ticket  answer
		missing error
	)
	err := b.Client.call(ctx, kind.operation, func(ctx context.Context, s *session) (err error) {
		ticket, err = s.send(ctx, s.request("alipay.data.dataservice.bill.downloadurl.query", business{BillType: kind.billType, BillDate: string(date), Secure: "true"}))
		if missing = whyMissing(ticket, err, date, b.Client.config.Now()); missing != nil {
			return nil
		}
		return err
	})
	if err != nil || missing != nil {
		return errors.Join(err, missing)
	}
	if err := b.Client.download(ctx, ticket.BillURL, kind, to); err != nil {
		// The URL is all that it takes to fetch the bill, so it stays out of the message.
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return &channel.Error{Kind: channel.Unknown, Message: "download the bill: " + err.Error()}
	}
	return nil
}

func whyMissing(ticket answer, err error, date payment.Date, now time.Time) error {
	if ticket.BillFileCode == "EMPTY_DATA_WITH_BILL_FILE" {
		return channel.ErrNoBill
	}
	refusal, signed := errors.AsType[*outcome](err)
	if !signed {
		return nil
	}
	switch reason := refusal.reason(); {
	case reason == "BILL_NOT_EXIST" && now.Before(date.End().Add(emptyAfter)):
		return channel.ErrBillNotReady
	case reason == "BILL_NOT_EXIST":
		return channel.ErrBillLateOrNone
	case reason == "NO_BILL_DATA" || reason == "BILL_DATE_BEFORE_REGISTRATION":
		return channel.ErrNoBill
	}
	return nil
}

// Alipay gives no hash. What vouches for the file is the signed URL, TLS to Alipay, and the zip's own checksum.
func (c *Client) download(ctx context.Context, address string, kind billKind, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, channel.DownloadTimeout)
	defer cancel()
	address, err := downloadAddress(c.config.Gateway, address)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := outbound.Client(c.transport).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is HTTP %d", response.StatusCode)
	}
	return kind.check(io.TeeReader(response.Body, to))
}

// downloadAddress keeps a download on Alipay's hosts and on https, which its URLs may not name.
// A gateway that stands in for Alipay serves its own bills.
func downloadAddress(gateway, given string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(given))
	if err != nil || address.Host == "" || address.User != nil {
		return "", errors.New("the answer gives no URL for it")
	}
	if gateway != ProductionGateway {
		if !strings.HasPrefix(gateway, address.Scheme+"://"+address.Host+"/") {
			return "", fmt.Errorf("its host %.80q is not the gateway's", address.Host)
		}
		return address.String(), nil
	}
	if !strings.HasSuffix(strings.ToLower(address.Host), ".alipay.com") {
		return "", fmt.Errorf("its host %.80q is not Alipay's", address.Host)
	}
	address.Scheme = "https"
	return address.String(), nil
}
