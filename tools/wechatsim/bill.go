package wechatsim

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"time"

	"daozhang/tools/simkit"
)

const (
	// Both count from the start of the billed day.
	billFrozenAfter = day + 9*time.Hour
	billReadyAfter  = day + 10*time.Hour

	billKeptMonths   = 3
	downloadLifetime = 5 * time.Minute
	downloadPath     = "/v3/billdownload/file"
)

type billType string

const (
	billAll     billType = "ALL"
	billSuccess billType = "SUCCESS"
	billRefund  billType = "REFUND"
)

// billRow is a payment, or a refund if it has an outRefundNo.
type billRow struct {
	at                        time.Time
	appID, mchID, deviceID    string
	subMchID                  string
	transactionID, outTradeNo string
	openID, currency          string
	tradeType                 tradeType
	description, attach       string
	// amount is the order's total or the refund asked for; coupon is the part a coupon covers.
	amount, coupon        int64
	refundID, outRefundNo string
	refundStatus          RefundStatus
	refundedAt            time.Time
}

func (r billRow) isRefund() bool { return r.outRefundNo != "" }

func paymentRow(t *trade) billRow {
	paid := t.receipt
	return billRow{
		at: paid.at, appID: paid.appID, mchID: paid.mchID, subMchID: paid.subMchID, deviceID: t.request.Scene.DeviceID,
		transactionID: paid.transactionID, outTradeNo: t.request.OutTradeNo,
		openID: paid.openID, currency: paid.currency, tradeType: t.kind,
		description: t.request.Description, attach: t.request.Attach,
		amount: paid.total, coupon: paid.coupon,
	}
}

func refundRow(r *refund, frozenAt time.Time) billRow {
	row := paymentRow(r.trade)
	row.at, row.amount, row.coupon = r.createdAt, r.amount, r.couponShare
	row.refundID, row.outRefundNo, row.refundStatus = r.id, r.outRefundNo, r.statusAt(frozenAt)
	for _, change := range r.changes {
		if change.status == RefundSuccess && !change.at.After(frozenAt) {
			row.refundedAt = change.at
		}
	}
	return row
}

// startOfDay parses a bill date.
func startOfDay(date string) (time.Time, error) {
	start, err := time.ParseInLocation(time.DateOnly, date, simkit.China)
	if err != nil {
		return time.Time{}, paramError("the bill date must be YYYY-MM-DD")
	}
	return start, nil
}

// ledgerRowsLocked returns the day's true rows: payments by when they were paid,
// refunds by when they were accepted.
func (s *Simulator) ledgerRowsLocked(start time.Time) []billRow {
	within := func(t time.Time) bool { return !t.Before(start) && t.Before(start.Add(day)) }
	var rows []billRow
	for _, t := range s.trades {
		if t.receipt != nil && within(t.receipt.at) {
			rows = append(rows, paymentRow(t))
		}
	}
	for _, r := range s.refunds {
		if within(r.createdAt) {
			rows = append(rows, refundRow(r, start.Add(billFrozenAfter)))
		}
	}
	return rows
}

// PublishBill makes a day's bill available at once, today's included, as the
// day stands now. A repeat brings it up to date, and at 10:00 UTC+8 on the next
// day the regular bill takes its place.
func (s *Simulator) PublishBill(date string) error {
	start, err := startOfDay(date)
	if err != nil {
		return err
	}
	if start.After(s.engine.Now()) {
		return simkit.Failf(simkit.ErrInvalid, "%s has not begun in UTC+8", date)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.earlyBills[date] = s.ledgerRowsLocked(start)
	return nil
}

// publishedRows returns a day's rows with its changes made, for the caller to keep.
func (s *Simulator) publishedRows(date string) ([]billRow, BillChanges, error) {
	start, err := startOfDay(date)
	if err != nil {
		return nil, BillChanges{}, err
	}
	now := s.engine.Now()
	if !now.Before(start.AddDate(0, billKeptMonths, 1)) {
		return nil, BillChanges{}, invalidRequest("only the last three months' bills are offered")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	rows, early := s.earlyBills[date]
	switch {
	case now.Sub(start) >= billReadyAfter || s.liveBills && !now.Before(start):
		rows = s.ledgerRowsLocked(start)
	case early:
		rows = slices.Clone(rows)
	default:
		return nil, BillChanges{}, refuse(http.StatusBadRequest, "STATEMENT_CREATING", "the bill is ready at 10:00 UTC+8 on the next day")
	}
	changes := s.billChanges[date]
	for _, edit := range changes.Rows {
		rows, _ = edit.apply(rows) // An early bill may predate the edited row.
	}
	return rows, changes, nil
}

type billAnswer struct {
	HashType    string `json:"hash_type"`
	HashValue   string `json:"hash_value"`
	DownloadURL string `json:"download_url"`
}

func (s *Simulator) applyForBill(r apiRequest) (answer, error) {
	query := r.URL.Query()
	kind := cmp.Or(billType(query.Get("bill_type")), billAll)
	if kind != billAll && kind != billSuccess && kind != billRefund {
		return answer{}, paramError("bill_type must be ALL, SUCCESS or REFUND")
	}
	if err := checkTarType(query); err != nil {
		return answer{}, err
	}
	subMchID := query.Get("sub_mchid")
	if subMchID != "" {
		if err := s.checkSubMerchant(subMchID, ""); err != nil {
			return answer{}, err
		}
	}
	rows, changes, err := s.publishedRows(query.Get("bill_date"))
	if err != nil {
		return answer{}, err
	}
	rows = slices.DeleteFunc(rows, func(row billRow) bool {
		return kind != billAll && row.isRefund() != (kind == billRefund) || subMchID != "" && row.subMchID != subMchID
	})
	if len(rows) == 0 || changes.Missing {
		return answer{}, refuse(http.StatusBadRequest, "NO_STATEMENT_EXIST", "nothing was billed on that day")
	}

	file := renderBill(rows, kind, changes.OldLayout)
	return billTicket(r, s.downloads.Offer(file), file, changes.WrongHash), nil
}

func checkTarType(query url.Values) error {
	if tarType := query.Get("tar_type"); tarType != "" && tarType != "GZIP" {
		return paramError("tar_type must be GZIP or absent")
	}
	return nil
}

func billTicket(r apiRequest, token string, file []byte, wrongHash bool) answer {
	hash := sha1.Sum(file)
	if wrongHash {
		hash[0] ^= 0xff
	}
	link := url.URL{Scheme: "http", Host: r.Host, Path: downloadPath}
	if r.TLS != nil {
		link.Scheme = "https"
	}
	link.RawQuery = "token=" + token
	if r.URL.Query().Get("tar_type") != "" {
		link.RawQuery += "&tartype=gzip"
	}
	return ok(billAnswer{HashType: "SHA1", HashValue: hex.EncodeToString(hash[:]), DownloadURL: link.String()})
}

func (s *Simulator) downloadBill(r apiRequest) (answer, error) {
	query := r.URL.Query()
	file, found := s.downloads.Fetch(query.Get("token"))
	if !found {
		return answer{}, invalidRequest("the download URL is unknown or has expired")
	}
	reply := answer{status: http.StatusOK, contentType: "text/plain; charset=utf-8", body: file, unsigned: true}
	if query.Get("tartype") != "gzip" {
		return reply, nil
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(file)
	err = cmp.Or(err, packer.Close())
	reply.contentType, reply.body = "application/x-gzip", packed.Bytes()
	return reply, err
}
