// Package s3files keeps files in an S3 bucket.
package s3files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"daozhang/shared/app/exports"
	"daozhang/shared/engine/table"
)

// Bucket implements reconcile.Files and exports.Files.
type Bucket struct {
	Client *s3.Client
	Name   string
}

var _ exports.Files = Bucket{}

// Put implements reconcile.Files.
func (b Bucket) Put(ctx context.Context, name string, content io.ReadSeeker) error {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := b.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.Name, Key: &name, Body: content})
	return err
}

// Open implements reconcile.Files.
func (b Bucket) Open(ctx context.Context, name string, offset, length int) (io.ReadCloser, error) {
	in := &s3.GetObjectInput{Bucket: &b.Name, Key: &name}
	if length > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	out, err := b.Client.GetObject(ctx, in)
	if _, absent := errors.AsType[*types.NoSuchKey](err); absent {
		return nil, table.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return out.Body, nil
}

// Link implements exports.Files. It makes no call: the URL is signed with the function's own credentials.
func (b Bucket) Link(ctx context.Context, name, saveAs string, life time.Duration) (string, error) {
	signed, err := s3.NewPresignClient(b.Client).PresignGetObject(ctx, &s3.GetObjectInput{
		Bucket: &b.Name, Key: &name, ResponseContentType: new("text/csv; charset=utf-8"), ResponseCacheControl: new("no-store"),
		ResponseContentDisposition: new(mime.FormatMediaType("attachment", map[string]string{"filename": saveAs})),
	}, s3.WithPresignExpires(life))
	if err != nil {
		return "", err
	}
	return signed.URL, nil
}
