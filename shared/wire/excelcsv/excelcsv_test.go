package excelcsv_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"daozhang/shared/wire/excelcsv"
)

func TestCellsSurviveASpreadsheet(t *testing.T) {
	for want, cell := range map[string]excelcsv.Cell{
		"`4200002917202701150123456789": excelcsv.ID("4200002917202701150123456789"),
		"`007":                          excelcsv.ID("007"),
		"`-A1":                          excelcsv.ID("-A1"),
		"`MAR1":                         excelcsv.ID("MAR1"),
		"`a =1+1 =2 =3":                 excelcsv.ID("a;=1+1\t=2\n=3"),
		"":                              excelcsv.ID(""),
		"`=1+1":                         excelcsv.Words("=1+1"),
		"` @SUM(A1)":                    excelcsv.Words("\t@SUM(A1)"),
		`"龙井, ""明前"""`:                  excelcsv.Words(`龙井, "明前"`),
		"`Mar 1":                        excelcsv.Text("Mar 1"),
		"`三月一日":                         excelcsv.Text("三月一日"),
		"龙井茶 250g":                      excelcsv.Text("龙井茶 250g"),
		"-0.05":                         excelcsv.Yuan(-5),
		"2027-01-02 00:30:00":           excelcsv.Time(time.Date(2027, 1, 1, 16, 30, 0, 0, time.UTC)),
	} {
		var out strings.Builder
		sheet := excelcsv.New(&out)
		sheet.Row(cell, excelcsv.Number(1))
		if err := sheet.Flush(); err != nil || out.String() != want+",1\r\n" {
			t.Errorf("got %q, %v; want the cell %q", out.String(), err, want)
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "sheet.csv"))
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
	sheet := excelcsv.New(file)
	sheet.Row(excelcsv.Number(1))
	if err := sheet.Flush(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
