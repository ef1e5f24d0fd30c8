package alipaysim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"time"

	"daozhang/tools/simkit"
)

const (
	billReadyAfter   = day + 9*time.Hour // from the start of the billed day
	billKeptYears    = 6
	downloadLifetime = 30 * time.Second
	downloadPath     = "/alipay/bill"
)

// billRow is a payment, or a refund if it has an outRequestNo. Its amounts are never negative.
type billRow struct {
	tradeNo, outTradeNo, outRequestNo string
	subject, body                     string
	createdAt, at                     time.Time
	amount, coupon                    amount
}

func (r billRow) isRefund() bool { return r.outRequestNo != "" }

func paymentRow(t *trade) billRow {
	return billRow{
		tradeNo: t.id, outTradeNo: t.order.OutTradeNo, subject: t.order.Subject, body: t.order.Body,
		createdAt: t.scannedAt, at: t.receipt.at, amount: t.receipt.total, coupon: t.receipt.coupon,
	}
}

// rowsLocked returns every day's true rows.
func (s *Simulator) rowsLocked() []billRow {
	var rows []billRow
	for _, t := range s.trades {
		if t.receipt != nil {
			rows = append(rows, paymentRow(t))
		}
	}
	for _, r := range s.refunds {
		row := paymentRow(r.trade)
		row.outRequestNo, row.at, row.amount, row.coupon = r.OutRequestNo, r.CreatedAt, amount(r.Amount), r.couponShare
		rows = append(rows, row)
	}
	return rows
}

// ledgerRowsLocked returns the day's true rows.
func (s *Simulator) ledgerRowsLocked(date string) []billRow {
	return slices.DeleteFunc(s.rowsLocked(), func(row billRow) bool { return simkit.BillDate(row.at) != date })
}

// badBillArguments is spelled as Alipay spells it.
func badBillArguments(message string) error {
	return gatewayError(codeBusiness, "isp.invailid_arguments", message)
}

func startOfDay(date string) (time.Time, error) {
	start, err := time.ParseInLocation(time.DateOnly, date, simkit.China)
	if err != nil {
		return start, simkit.Failf(simkit.ErrInvalid, "the bill date must be YYYY-MM-DD")
	}
	return start, nil
}

// PublishBill makes a day's bill available at once, as the day stands now. A
// repeat brings it up to date, and at 09:00 UTC+8 on the next day the regular bill takes its place.
func (s *Simulator) PublishBill(date string) error {
	start, err := startOfDay(date)
	if err != nil {
		return err
	}
	if s.engine.Now().Before(start) {
		return simkit.Failf(simkit.ErrInvalid, "%s has not begun in UTC+8", date)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.earlyBills[date] = s.ledgerRowsLocked(date)
	return nil
}

// standingRows returns a day's rows with its changes made, for the caller to keep.
func (s *Simulator) standingRows(start time.Time) (_ []billRow, _ BillChanges, ready bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	date, age := simkit.BillDate(start), s.engine.Now().Sub(start)
	rows, ready := s.earlyBills[date]
	rows = slices.Clone(rows)
	if age >= billReadyAfter || s.liveBills && age >= 0 {
		rows, ready = s.ledgerRowsLocked(date), true
	}
	changes := s.billChanges[date]
	for _, edit := range changes.Rows {
		rows, _ = edit.apply(rows) // An early bill may predate the edited row.
	}
	return rows, changes, ready
}

func (s *Simulator) whyNoBill(start time.Time, ready bool, rows int, empty EmptyDay) error {
	switch {
	case start.AddDate(billKeptYears, 0, 1).Before(s.engine.Now()):
		return refuse("isp.bill_date_before_registration", "only the last six years' bills are offered")
	case !ready, rows == 0 && empty == EmptyNotExist:
		return refuse("isp.bill_not_exist", "账单不存在")
	case rows == 0 && empty != EmptyFile:
		return refuse("isp.no_bill_data", "无账单数据")
	}
	return nil
}

type billQuery struct {
	Type string `json:"bill_type"`
	Date string `json:"bill_date"`
}

func (s *Simulator) applyForBill(r apiRequest) ([]byte, error) {
	var q billQuery
	undecodable := r.decode(&q)
	start, badDate := startOfDay(q.Date)
	if undecodable != nil || badDate != nil || q.Type != "trade" && q.Type != fundBillType {
		return nil, badBillArguments("bill_type must be trade or signcustomer, and bill_date yyyy-MM-dd")
	}
	if q.Type == fundBillType {
		return s.applyForFundBill(r, start)
	}
	rows, changes, ready := s.standingRows(start)
	if err := s.whyNoBill(start, ready && !changes.Missing, len(rows), changes.Empty); err != nil {
		return nil, err
	}
	file, err := renderBill(s.sellerID+"0156", start, rows, changes.BillShape)
	if err != nil {
		return nil, err
	}
	if changes.Truncated {
		file = file[:len(file)/2]
	}
	return s.billTicket(r, s.downloads.Offer(file), len(rows))
}

func (s *Simulator) billTicket(r apiRequest, token string, rows int) ([]byte, error) {
	var fileCode string
	if rows == 0 {
		fileCode = "EMPTY_DATA_WITH_BILL_FILE"
	}
	query := url.Values{"app_id": {s.appID}, "token": {token}}
	return json.Marshal(struct {
		outcome
		URL      string `json:"bill_download_url"`
		FileCode string `json:"bill_file_code,omitempty"`
	}{success, r.origin + downloadPath + "?" + query.Encode(), fileCode})
}

// downloadBill is no gateway call: it has no signature, and its errors are HTTP statuses.
func (s *Simulator) downloadBill(w http.ResponseWriter, r *http.Request) {
	call := simkit.Call{At: s.engine.Now(), Operation: simkit.DownloadOf(r.URL.Query().Get("token")), Host: r.Host, URI: r.URL.RequestURI()}
	answered := s.engine.Record(call)
	status, contentType, body := http.StatusBadGateway, "text/html", []byte(simkit.GatewayPage)
	var file []byte
	var found bool
	fault := s.engine.Perform(r.Context(), call, func() { file, found = s.downloads.Fetch(r.URL.Query().Get("token")) })
	switch {
	case cannedErrors[fault.Kind] != nil:
		status = cmp.Or(fault.Status, status)
	case found:
		status, contentType, body = http.StatusOK, "application/zip", file
	default:
		status, contentType, body = http.StatusForbidden, "text/plain", []byte("the download URL is unknown or has expired\n")
	}
	answered(status)
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A caller that has gone cannot be told.
}
