package console

import (
	"fmt"
	"net/http"

	"daozhang/shared/app/exports"
	"daozhang/shared/web/webpage"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
)

// InChinese is the console's word for one of the API's values, so that a spreadsheet reads like the page that it came from.
func InChinese(group, value string) string { return termOf(timeline.Locale{}, group, value).Label }

type downloadButton struct {
	Sheet   string
	Filters map[string]string
	Form    formFields
}

// Download is what the "download" template needs. The sheet gets this page's filters, and then those given as names and values.
func (f frame) Download(sheet string, given ...any) downloadButton {
	button := downloadButton{sheet, filtersOf(sheet, f.Param), f.Form("")}
	for i := 0; i+1 < len(given); i += 2 {
		button.Filters[fmt.Sprint(given[i])] = fmt.Sprint(given[i+1])
	}
	return button
}

func filtersOf(sheet string, valueOf func(name string) string) map[string]string {
	filters := map[string]string{}
	for _, name := range exports.FiltersOf(sheet) {
		if value := valueOf(name); value != "" {
			filters[name] = value
		}
	}
	return filters
}

// startDownload is harmless twice, so its form may be sent again.
func (req *request) startDownload() error {
	request := wire.StartExport{Sheet: req.field("sheet"), Filters: filtersOf(req.field("sheet"), req.field), Language: wire.SheetInChinese}
	if req.language == webpage.English {
		request.Language = wire.SheetInEnglish
	}
	export, err := req.App.Exports.Start(req.r.Context(), req.user.Caller, request)
	if err != nil {
		return err
	}
	return req.redirect(home + "/downloads/" + export.ID + "?save=1")
}

// download reloads itself until the export has ended. With save, it then has the browser fetch the file.
func (req *request) download() error {
	export, err := req.App.Exports.Get(req.r.Context(), req.user.Caller, req.r.PathValue("id"))
	switch {
	case err != nil:
		return err
	case export.Status == wire.ExportRunning:
		req.w.Header().Set("Refresh", "3")
	case export.Status == wire.ExportReady && req.param("save") != "":
		req.w.Header().Set("Refresh", "1; url="+home+"/downloads/"+export.ID+"/file")
	}
	return show(req, http.StatusOK, "download-page", "download", export)
}

// downloadFile signs a link only when it is followed, so that a page left open still works and holds no link to pass on.
func (req *request) downloadFile() error {
	export, err := req.App.Exports.Get(req.r.Context(), req.user.Caller, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	if export.URL == "" {
		return req.redirect(home + "/downloads/" + export.ID)
	}
	req.w.Header().Set("Location", export.URL)
	req.w.WriteHeader(http.StatusSeeOther)
	return nil
}
