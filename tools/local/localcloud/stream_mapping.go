package localcloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"daozhang/tools/local/samtemplate"
)

// streamPollInterval is how often Lambda reads a shard.
const streamPollInterval = 250 * time.Millisecond

// A streamMapping reads a table's stream on the first tick after a write, and deals the records out to its lanes.
type streamMapping struct {
	cloud    *Cloud
	function *function
	event    samtemplate.StreamEvent
	table    samtemplate.Table
	// wanted is nil if the event has no filters.
	wanted  filter
	written *alarm
	lanes   []*lane

	mu       sync.Mutex
	reader   *streamReader
	dropping bool
}

// A lane has one batch under way at a time. The records of one partition key share a lane, which keeps their order.
type lane struct {
	waiting journal[events.DynamoDBEventRecord]
	ready   *alarm
}

func (c *Cloud) addStreamMapping(ctx context.Context, f *function, event samtemplate.StreamEvent) error {
	table, ok := find(c.stack.Tables, func(t samtemplate.Table) bool { return t.Stream != nil && t.StreamARN() == event.StreamARN })
	switch {
	case !ok:
		return fmt.Errorf("%q is not the stream of a table in the template", event.StreamARN)
	case event.BatchSize < 1 || event.ParallelizationFactor < 1:
		return errors.New("BatchSize and ParallelizationFactor must be at least 1")
	}
	if err := c.checkStreamPermissions(f.role, event); err != nil {
		return err
	}

	m := &streamMapping{cloud: c, function: f, event: event, table: table, written: c.newAlarm()}
	for range event.ParallelizationFactor {
		m.lanes = append(m.lanes, &lane{ready: c.newAlarm()})
	}
	var patterns []json.RawMessage
	for _, criterion := range event.FilterCriteria.Filters {
		patterns = append(patterns, json.RawMessage(criterion.Pattern))
	}
	var err error
	if len(patterns) > 0 {
		if m.wanted, err = compileAlternatives(patterns, compileFilter); err != nil {
			return err
		}
	}
	if m.reader, err = openStream(ctx, table.Name); err != nil {
		return err
	}
	c.streams = append(c.streams, m)
	return nil
}

func (c *Cloud) checkStreamPermissions(r role, event samtemplate.StreamEvent) error {
	err := cmp.Or(
		c.requireOfRole(r, event.StreamARN, "dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"),
		c.requireOfRole(r, "*", "dynamodb:ListStreams"),
	)
	destination := event.Destinations.OnFailure.ARN
	if err != nil || destination == "" {
		return err
	}
	if _, err := c.queueByARN(destination); err != nil {
		return fmt.Errorf("on-failure destination: %w", err)
	}
	return c.requireOfRole(r, destination, "sqs:SendMessage")
}

func (c *Cloud) wakeStreamMappings(tableName string) {
	for _, m := range c.streams {
		if m.table.Name == tableName && c.haste.on() {
			m.written.set(time.Now())
		} else if m.table.Name == tableName {
			m.written.set(c.nextStreamTick())
		}
	}
}

func (c *Cloud) nextStreamTick() time.Time {
	return c.started.Add(time.Since(c.started).Truncate(streamPollInterval) + streamPollInterval)
}

func (m *streamMapping) run(ctx context.Context) {
	for _, l := range m.lanes {
		m.cloud.background.start(func(ctx context.Context) { m.runLane(ctx, l) })
	}
	for m.written.wait(ctx) {
		m.mu.Lock()
		m.collect(ctx)
		m.mu.Unlock()
		for _, l := range m.lanes {
			l.ready.set(time.Now())
		}
	}
}

func (m *streamMapping) runLane(ctx context.Context, l *lane) {
	for l.ready.wait(ctx) {
		for ctx.Err() == nil {
			batch := l.waiting.take(m.event.BatchSize)
			if len(batch) == 0 {
				break
			}
			m.deliver(ctx, batch, 0)
		}
	}
}

// setDropping first settles the records written so far, so that the switch applies by the time of the write.
func (m *streamMapping) setDropping(on bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.collect(m.cloud.background.ctx)
	m.dropping = on
}

// collect moves new records to their lanes. It needs the mutex, and never waits.
func (m *streamMapping) collect(ctx context.Context) {
	records, err := m.reader.read(ctx)
	if err != nil {
		m.cloud.logger.Warn("could not read a stream", "table", m.table.LogicalID, "error", err)
	}
	if m.dropping {
		return
	}
	for _, record := range records {
		record.EventSourceArn, record.AWSRegion = m.event.StreamARN, samtemplate.Region
		if m.passesFilters(record) {
			m.laneOf(record).waiting.add(record)
		}
	}
}

func (m *streamMapping) passesFilters(record events.DynamoDBEventRecord) bool {
	if m.wanted == nil {
		return true
	}
	document, err := json.Marshal(record)
	return err == nil && m.wanted(document)
}

func (m *streamMapping) laneOf(record events.DynamoDBEventRecord) *lane {
	key, _ := record.Change.Keys[m.table.KeySchema[0].Name].MarshalJSON() // It was decoded from JSON.
	return m.lanes[crc32.ChecksumIEEE(key)%uint32(len(m.lanes))]
}
