package demo

import (
	"fmt"
	"io"
	"time"

	"daozhang/shared/rules/payment"
)

// The cast.
const (
	theShop     = "shop"
	theBuyer    = "buyer"
	theChannel  = "WeChat Pay"
	theAlipay   = "Alipay"
	theService  = "daozhang"
	theOperator = "operator"
	theForger   = "forger"
	theClock    = "clock"
)

// style is an ANSI code.
type style string

const (
	bold  style = "1"
	faint style = "2"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

type narrator struct {
	out    io.Writer
	colour bool
	began  time.Time
	checks int
}

func (n *narrator) paint(s style, text string) string {
	if !n.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (n *narrator) print(text string) {
	_, _ = fmt.Fprintln(n.out, text) // the checks stand whether or not anyone is reading
}

func (n *narrator) opening() {
	n.print(n.paint(bold, "daozhang 到账") + ": every fen recorded once, whatever goes wrong")
	n.print(n.paint(faint, "The real functions, on a stand-in for AWS, against a simulated WeChat Pay and Alipay."))
}

func (n *narrator) heading(number int, title string) {
	n.print("\n" + n.paint(bold, fmt.Sprintf("%d. %s", number, title)))
}

func (n *narrator) say(who, format string, args ...any) {
	clock := fmt.Sprintf("%6.1fs", time.Since(n.began).Seconds())
	n.print(n.paint(faint, clock) + "  " + n.paint(cyan, fmt.Sprintf("%-10s", who)) + "  " + fmt.Sprintf(format, args...))
}

// check tells claim if it holds, and otherwise returns it as an error with what was seen.
func (n *narrator) check(holds bool, claim, seenFormat string, seen ...any) error {
	if !holds {
		return fmt.Errorf("expected that %s, but found %s", claim, fmt.Sprintf(seenFormat, seen...))
	}
	n.checks++
	n.print(n.paint(green, "      ✓  "+claim))
	return nil
}

func (n *narrator) wrong(err error) { n.print(n.paint(red, "      ✗  "+err.Error())) }

func (n *narrator) closing(scenes int) {
	n.print("\n" + n.paint(bold, fmt.Sprintf("All %d checks in %d scenes passed, in %.0f seconds.", n.checks, scenes, time.Since(n.began).Seconds())))
	n.print("Try it yourself with `make dev` or `daozhang dev`, and follow docs/integration.md.")
}

func yuan(amount payment.Fen) string { return "¥" + amount.Yuan() }
