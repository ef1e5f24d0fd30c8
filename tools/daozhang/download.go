package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"daozhang/shared/app/exports"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/daozhang/finance"
)

// spreadsheet is the flags with which a command saves a list for Excel.
type spreadsheet struct {
	output   string
	language wire.SheetLanguage
}

func addSpreadsheet(command *cobra.Command) *spreadsheet {
	s := &spreadsheet{}
	command.Flags().StringVarP(&s.output, "output", "o", "", "save every row to this .csv file for Excel, whole or not at all; - is standard output")
	command.Flags().StringVar((*string)(&s.language), "lang", "", "the file's language: zh or en (default: headings in both)")
	return s
}

// wanted reports whether a list is to be saved, and not printed.
func (s *spreadsheet) wanted(command *cobra.Command) bool {
	return command.Flags().Changed("output") || command.Flags().Changed("lang")
}

// save writes one of the stack's sheets. query is the parameters of its list.
func (s *spreadsheet) save(command *cobra.Command, api client.Client, sheet string, query url.Values) (err error) {
	asJSON, _ := command.Flags().GetBool("json") // every command has the flag
	switch given := command.Flags().Changed; {
	case s.output == "":
		return errors.New("name a file with -o, such as -o " + sheet + ".csv, or give -o - for standard output")
	case given("limit"):
		return errors.New("-o saves every row, so it takes no --limit")
	case asJSON && s.output == "-":
		return errors.New("--json describes a saved file, so it cannot share standard output with the CSV")
	case slices.Contains([]string{".xlsx", ".xls", ".json"}, strings.ToLower(filepath.Ext(s.output))):
		return errors.New("-o writes only CSV; name a .csv file, which Excel opens")
	}
	request := wire.StartExport{Sheet: sheet, Language: s.language, Filters: map[string]string{}}
	for name := range query {
		request.Filters[name] = query.Get(name)
	}
	desk := finance.Desk{API: api, Tell: func(news string) { command.PrintErrln(printable(news)) }}
	var export wire.Export
	write := func(out io.Writer) (err error) {
		export, err = desk.Download(command.Context(), request, out)
		return err
	}
	if s.output == "-" {
		err = write(command.OutOrStdout())
	} else if err = finance.WriteFile(s.output, write); err == nil {
		desk.Tell(fmt.Sprintf("wrote %s; rows: %d", s.output, export.Rows))
	}
	if err == nil && len(export.UnreconciledDays) > 0 {
		desk.Tell(fmt.Sprintf("the file leaves out these unreconciled days: %v", export.UnreconciledDays))
	}
	if export.URL = ""; err == nil && asJSON {
		return printJSON(command.OutOrStdout(), export)
	}
	return err
}

func downloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "download SHEET -o FILE.csv",
		Short: "Save a list, a day or a month as a spreadsheet",
		Long: "The stack makes the file, however many rows it has. transactions is a day's payments and refunds in our own books, by\n" +
			"default today's so far; bill and month are the channel's rows of reconciled days. The sheets and their filters are:\n",
		Example: "  daozhang download transactions -o today.csv\n  daozhang download month --month 2027-01 --lang zh -o 2027-01.csv\n" +
			"  daozhang download orders --status PAID --paid-from 2027-01-15 -o paid.csv",
		Args: oneArgument, ValidArgs: exports.Sheets(),
	}
	opts, file, parameterOfFlag, sheetsOfFlag := addAPIOptions(command), addSpreadsheet(command), map[string]string{}, map[string][]string{}
	for _, sheet := range exports.Sheets() {
		line := fmt.Sprintf("  %-13s", sheet)
		for _, parameter := range exports.FiltersOf(sheet) {
			flag := strings.ReplaceAll(parameter, "_", "-")
			parameterOfFlag[flag], sheetsOfFlag[flag], line = parameter, append(sheetsOfFlag[flag], sheet), line+" --"+flag
		}
		command.Long += "\n" + strings.TrimRight(line, " ")
	}
	for flag, sheets := range sheetsOfFlag {
		command.Flags().String(flag, "", "a filter of "+strings.Join(sheets, ", "))
	}
	command.Flag("json").Usage = "print the saved file's rows and size as JSON"
	command.RunE = opts.run(func(inv invocation, args []string) error {
		return file.save(command, inv.api, args[0], filterFlags(command, parameterOfFlag))
	})
	return command
}
