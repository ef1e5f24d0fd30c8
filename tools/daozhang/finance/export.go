package finance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"daozhang/shared/wire"
	"daozhang/shared/wire/sheets"
	"daozhang/tools/client"
)

// WriteDifferences writes a row for each difference of a report that is in hand, which may be that of a file.
func WriteDifferences(out io.Writer, day wire.Reconciliation) error {
	sheet := sheets.NewWriter(out, sheets.Locale{Channel: cmp.Or(day.Channel, DefaultChannel)}, sheets.Differences(day.Date))
	err := sheet.Headings()
	for i := 0; err == nil && i < len(day.Report.Differences); i++ {
		err = sheet.Write(&day.Report.Differences[i])
	}
	return err
}

// WriteMonth writes a row for each payment and refund of the month's reconciled days, in time order.
func (d Desk) WriteMonth(ctx context.Context, out io.Writer, month wire.Month) error {
	filters := map[string]string{"month": month.Month, "channel": string(cmp.Or(month.Channel, DefaultChannel))}
	_, err := d.Download(ctx, wire.StartExport{Sheet: "month", Filters: filters}, out)
	return err
}

// Download has the stack make a spreadsheet, and copies it to out. Nothing is written until the file is whole.
func (d Desk) Download(ctx context.Context, request wire.StartExport, out io.Writer) (wire.Export, error) {
	export, err := d.API.StartExport(ctx, request)
	rows, movedAt := 0, time.Now()
	for pause := firstPoll; err == nil && export.Status == wire.ExportRunning; pause = min(pause*3/2, slowestPoll) {
		if export.Rows != rows {
			rows, movedAt = export.Rows, time.Now()
			d.Tell(fmt.Sprintf("%s: %d rows so far", export.Sheet, rows))
		} else if time.Since(movedAt) >= stalledAfter {
			return export, fmt.Errorf("the export %s has read no row for %s, and there is no file yet", export.ID, stalledAfter)
		}
		if err = client.Sleep(ctx, pause); err == nil {
			export, err = d.API.Export(ctx, export.ID)
		}
	}
	switch {
	case err != nil:
		return export, err
	case export.Status != wire.ExportReady:
		return export, fmt.Errorf("the export failed, and there is no file: %s", export.Message)
	}
	if err := d.API.Fetch(ctx, export, out); err != nil {
		return export, fmt.Errorf("fetch the file: %w", err)
	}
	return export, nil
}
