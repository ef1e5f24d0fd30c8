// Package browsertest drives the product's pages in headless Chromium, against a stack on loopback.
package browsertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"daozhang/tools/simkit"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// patience is long because it only ends a test that is failing, perhaps on a busy machine.
const patience = 45 * time.Second

// Browser is one Chromium process with an empty profile.
type Browser struct{ ctx context.Context }

// Start runs Chromium until the test ends. Without one on PATH the test is skipped, or fails if CI is true.
func Start(t *testing.T) *Browser {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 && os.Getenv("CI") == "true" {
		t.Fatalf("none of %v is on PATH, and CI must run the browser tests", names)
	} else if found < 0 {
		t.Skipf("none of %v is on PATH", names)
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(names[found]), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		// Chromium will not start as root with its sandbox on.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &Browser{ctx}
}

// Visitor is who opens a page. The zero value is at a desktop, and reads Chinese.
type Visitor struct {
	// Phone is a small touch screen. App is the browser on it, if not the phone's own.
	Phone bool
	App   simkit.Browser
	// Language is sent as Accept-Language.
	Language string
	// Script runs before the page's own, for instance to set the clock wrong.
	Script string
}

// Tab is an open page. Its methods end the test when they fail.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Open loads url in a window of its own, with no cookies. The test fails if the page throws, or breaks its content security policy.
func (b *Browser) Open(t *testing.T, url string, visitor Visitor) *Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true), chromedp.WithNewBrowserContext())
	tab, messages, drained := &Tab{t, ctx}, chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("the page's console: %s", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-drained })

	screen, browser := chromedp.EmulateViewport(1100, 720), simkit.Desktop
	if visitor.Phone || visitor.App != "" {
		screen, browser = chromedp.EmulateViewport(375, 720, chromedp.EmulateMobile, chromedp.EmulateTouch), cmp.Or(visitor.App, simkit.Phone)
	}
	if visitor.Language == "" {
		visitor.Language = "zh-CN"
	}
	_, err := chromedp.Call(ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: browser.UserAgent(), AcceptLanguage: visitor.Language})
	if err == nil {
		_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: visitor.Script})
	}
	if err != nil {
		t.Fatalf("set up the tab: %v", err)
	}
	run(tab, "open "+url, chromedp.Steps(screen, chromedp.Navigate(url)))
	return tab
}

func run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("%s: %v", what, err)
	}
	return value
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return run(tab, expression, chromedp.Evaluate[T](expression))
}

// Await waits until a JavaScript expression is true, across any navigation.
func (tab *Tab) Await(condition string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	ticks := time.NewTicker(40 * time.Millisecond)
	defer ticks.Stop()
	for {
		met, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if err == nil && met {
			return
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			tab.t.Fatalf("%s never came true (last error: %v); the page says:\n%s", condition, err, tab.Text("body"))
		}
	}
}

// AwaitText waits until text can be seen on the page.
func (tab *Tab) AwaitText(text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// Text is what can be seen of the element that a CSS selector finds.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Eval[string](tab, fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

// Click clicks an element with the mouse.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	run(tab, "click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Picture is a PNG of an element, at four pixels to one.
func (tab *Tab) Picture(selector string) []byte {
	tab.t.Helper()
	return run(tab, "picture "+selector, chromedp.ScreenshotScale(chromedp.CSS(selector), 4))
}

// Screenshot saves the window as name.png in the folder that SCREENSHOTS names, if that is set.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	tab.Await("document.getAnimations().every(a => a.effect.getTiming().iterations === Infinity)")
	image := run(tab, "screenshot", chromedp.CaptureScreenshot())
	if err := errors.Join(os.MkdirAll(folder, 0o750), os.WriteFile(filepath.Join(folder, name+".png"), image, 0o600)); err != nil {
		tab.t.Fatal(err)
	}
}

// Go loads another URL.
func (tab *Tab) Go(url string) {
	tab.t.Helper()
	run(tab, "open "+url, chromedp.Navigate(url))
}

// Fill replaces what a field holds by typing. A final "\r" is the Enter key.
func (tab *Tab) Fill(selector, text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("(document.querySelector(%q).value = '') === ''", selector))
	run(tab, "type into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Resize sets the size of the window.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	run(tab, "resize", chromedp.EmulateViewport(width, height))
}
