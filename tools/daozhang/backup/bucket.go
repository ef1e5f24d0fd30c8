package backup

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// object is a line of the list of the bucket's files.
type object struct {
	Key    string `json:"key"`
	SHA256 string `json:"sha256"`
}

// expiringFolders hold what the bucket deletes by itself.
var expiringFolders = []string{"uploads", "exports"}

func (s Stack) listKeys(ctx context.Context, each func(key string) error) error {
	for pages := s3.NewListObjectsV2Paginator(s.S3, &s3.ListObjectsV2Input{Bucket: &s.Bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list %s: %w", s.Bucket, err)
		}
		for _, listed := range page.Contents {
			if top, _, _ := strings.Cut(*listed.Key, "/"); slices.Contains(expiringFolders, top) {
				continue
			}
			if err := each(*listed.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

// download returns the checksum of what it copied.
func (s Stack) download(ctx context.Context, key string, to io.Writer) (string, error) {
	out, err := s.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.Bucket, Key: &key}, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
	if err != nil {
		return "", fmt.Errorf("read file %s: %w", key, err)
	}
	defer func() { _ = out.Body.Close() }()
	sum, err := checksum(io.TeeReader(out.Body, to))
	if err != nil {
		return "", fmt.Errorf("copy file %s: %w", key, err)
	}
	return sum, nil
}

func (s Stack) saveObject(ctx context.Context, to folder, key string) (object, error) {
	saved, draft := object{Key: key}, filepath.Join(filesFolder, "draft")
	err := to.create(draft, func(file io.Writer) (err error) {
		saved.SHA256, err = s.download(ctx, key, file)
		return err
	})
	if err != nil {
		return saved, err
	}
	return saved, os.Rename(to.path(draft), to.path(filesFolder, saved.SHA256))
}

func (s Stack) restoreObject(ctx context.Context, from folder, o object) error {
	file, err := os.Open(from.path(filesFolder, o.SHA256))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := s.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.Bucket, Key: &o.Key, Body: file}); err != nil {
		return fmt.Errorf("write file %s: %w", o.Key, err)
	}
	return nil
}
