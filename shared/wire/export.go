package wire

import (
	"time"

	"daozhang/shared/rules/payment"
)

// SheetLanguage is that of a spreadsheet's headings. With none, a heading has both.
type SheetLanguage string

// Only a Chinese sheet has words in place of the API's values, such as 已支付 for PAID.
const (
	SheetInChinese SheetLanguage = "zh"
	SheetInEnglish SheetLanguage = "en"
)

// StartExport is the body of POST /v1/exports.
type StartExport struct {
	Sheet string `json:"sheet"`
	// Filters are the query parameters of the sheet's list.
	Filters  map[string]string `json:"filters,omitempty"`
	Language SheetLanguage     `json:"language,omitzero"`
}

// ExportStatus is how far an export is.
type ExportStatus string

// Only an export that is ready has a file.
const (
	ExportRunning ExportStatus = "RUNNING"
	ExportReady   ExportStatus = "READY"
	ExportFailed  ExportStatus = "FAILED"
)

// Export is a spreadsheet that someone has asked for.
type Export struct {
	ID string `json:"id"`
	StartExport
	Status    ExportStatus  `json:"status"`
	StartedBy payment.Actor `json:"started_by"`
	CreatedAt time.Time     `json:"created_at"`
	ExpiresAt time.Time     `json:"expires_at"`
	// Rows counts those read so far, without the headings.
	Rows int `json:"rows"`
	// UnreconciledDays are the days that a month's file leaves out.
	UnreconciledDays []payment.Date `json:"unreconciled_days,omitempty"`
	// Message is why it failed.
	Message  string `json:"message,omitzero"`
	FileName string `json:"file_name,omitzero"`
	Bytes    int64  `json:"bytes,omitzero"`
	// URL gives the file to anyone who has it, for a few minutes. Each reading of the export has a new one.
	URL string `json:"url,omitzero"`
}
