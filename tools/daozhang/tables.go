package main

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
)

// tableWriter prints tables with a blank line between them, and keeps the first error.
type tableWriter struct {
	out   io.Writer
	begun bool
	err   error
}

// table prints nothing if there are no rows.
func (s *tableWriter) table(headings []string, rows [][]string) {
	if s.err != nil || len(rows) == 0 {
		return
	}
	if s.begun {
		_, s.err = io.WriteString(s.out, "\n")
	}
	if s.begun = true; s.err == nil {
		s.err = printTable(s.out, headings, rows)
	}
}

// fields prints pairs of a label and a value, leaving out those with no value.
func (s *tableWriter) fields(pairs [][]string) {
	s.table(nil, slices.DeleteFunc(pairs, func(pair []string) bool { return pair[1] == "" }))
}

func rowsFor[T any](entries []T, row func(T) []string) [][]string {
	rows := make([][]string, len(entries))
	for i, entry := range entries {
		rows[i] = row(entry)
	}
	return rows
}

func yuanCell(amount payment.Fen) string { return "¥" + amount.Yuan() }

func countCell(count int64) string { return strconv.FormatInt(count, 10) }

// timeCell is for a column whose heading names the zone.
func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(payment.ChinaTime).Format(time.DateTime)
}

func zonedTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return timeCell(t) + " UTC+8"
}

// clauses joins the parts that are not empty.
func clauses(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
