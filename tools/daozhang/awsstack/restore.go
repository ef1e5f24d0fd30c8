package awsstack

import (
	"context"
	"fmt"
	"time"

	"daozhang/tools/daozhang/backup"
)

// Restore copies the backup in dir into the stack, under an audit entry.
func (s *Stack) Restore(ctx context.Context, dir string) (backup.Manifest, error) {
	restore, err := backup.Prepare(ctx, dir, s.Data)
	if err != nil {
		return backup.Manifest{}, fmt.Errorf("nothing was restored: %w", err)
	}
	subject := restore.Manifest.Stack + " " + restore.Manifest.BeganAt.Format(time.RFC3339)
	return restore.Manifest, s.audit(ctx, "stack.restore", subject, func() error { return restore.Run(ctx) })
}
