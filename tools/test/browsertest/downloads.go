package browsertest

import (
	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

// Downloads returns a new folder, in which the tab saves the files that it is given.
func (tab *Tab) Downloads() string {
	tab.t.Helper()
	folder := tab.t.TempDir()
	_, err := chromedp.CallBrowser(tab.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, BrowserContextID: chromedp.FromContext(tab.ctx).BrowserContextID, DownloadPath: folder,
	})
	if err != nil {
		tab.t.Fatalf("allow downloads: %v", err)
	}
	return folder
}
