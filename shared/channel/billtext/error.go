// Package billtext reads what every channel's bill is made of: lines, cells, column names, amounts, ids and times, as
// the channel wrote them or as a spreadsheet saved them again.
package billtext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"daozhang/shared/rules/payment"
)

const (
	useOriginal = "download the bill again and use it without opening it in a spreadsheet"
	shownRunes  = 40
)

// Error is the refusal of a file that cannot be trusted as a whole bill.
type Error struct {
	// File is the name of the entry at fault in a zip, or empty.
	File string
	// Line counts from 1, in the file as it is after decompression. It is zero where no one line is at fault.
	Line int
	// Column is the name of the column at fault, or empty.
	Column string
	// Value is the text at fault, shortened and quoted so that it is safe to print, or empty.
	Value string
	// Cause says what is wrong and what to do about it.
	Cause string
	// FundFlow means that a fund-flow bill was given for a trade bill.
	FundFlow bool
}

func (e *Error) Error() string {
	var place []string
	if e.Line > 0 {
		place = append(place, "line "+strconv.Itoa(e.Line))
	}
	if e.File != "" {
		place = append(place, fmt.Sprintf("in %.100q", e.File))
	}
	if e.Column != "" {
		place = append(place, "column "+e.Column)
	}
	if e.Value != "" {
		place = append(place, "value "+e.Value)
	}
	if place == nil {
		return e.Cause
	}
	return strings.Join(place, ", ") + ": " + e.Cause
}

// Refused turns an *Error into the refusal that a channel.BillSource gives, and leaves any other error as it is.
func Refused(err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return &payment.Error{Kind: payment.Invalid, Code: "bill_refused", Message: refusal.Error()}
	}
	return err
}

// Refuse is for faults that a fresh copy of the bill does not have.
func Refuse(line int, format string, args ...any) *Error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...) + "; " + useOriginal}
}

// About names the cell at fault.
func (e *Error) About(column, value string) *Error {
	e.Column, e.Value = column, fmt.Sprintf("%.*q", shownRunes, value)
	if len([]rune(value)) > shownRunes {
		e.Value += "..."
	}
	return e
}
