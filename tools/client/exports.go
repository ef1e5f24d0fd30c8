package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"daozhang/shared/wire"
)

// StartExport is POST /v1/exports.
func (c Client) StartExport(ctx context.Context, body wire.StartExport) (wire.Export, error) {
	return Post[wire.Export](ctx, c, "/v1/exports", body)
}

// Export is GET /v1/exports/{id}.
func (c Client) Export(ctx context.Context, id string) (wire.Export, error) {
	return Get[wire.Export](ctx, c, "/v1/exports/"+url.PathEscape(id), nil)
}

// Fetch copies a ready export's file to out. The key is not sent, since the link leads to the bucket.
func (c Client) Fetch(ctx context.Context, export wire.Export, out io.Writer) error {
	const slowestBytesPerSecond = 50_000
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, export.URL, nil)
	if err != nil {
		return errors.New("the export's link is not a URL")
	}
	patient := *c.HTTP
	if patient.Timeout > 0 {
		patient.Timeout += time.Duration(export.Bytes/slowestBytesPerSecond) * time.Second
	}
	response, err := patient.Do(request)
	// The link opens the file to anyone, so no message may quote it.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the bucket answered %s", response.Status)
	}
	copied, err := io.Copy(out, response.Body)
	if err == nil && copied != export.Bytes {
		err = fmt.Errorf("%d bytes came, and the file has %d", copied, export.Bytes)
	}
	return err
}
