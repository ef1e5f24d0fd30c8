package alipaysim

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"daozhang/tools/simkit"
)

const (
	feePerMille = 6
	maxParts    = 100
	billTime    = "2006年01月02日 15:04:05"
	zero        = "0.00"

	detailHeader = "支付宝交易号,商户订单号,业务类型,商品名称,创建时间,完成时间,门店编号,门店名称,操作员,终端号,对方账户," +
		"订单金额（元）,商家实收（元）,支付宝红包（元）,集分宝（元）,支付宝优惠（元）,商家优惠（元）,券核销金额（元）,券名称," +
		"商家红包消费金额（元）,卡消费金额（元）,退款批次号/请求号,服务费（元）,分润（元）,备注"
	summaryHeader = "门店编号,门店名称,交易订单总笔数,退款订单总笔数,订单金额（元）,商家实收（元）,支付宝优惠（元）," +
		"商家优惠（元）,卡消费金额（元）,服务费（元）,分润（元）,实收净额（元）"
)

// tally sums rows with the bill's signs: refunds are negative, and so is the fee of a payment.
type tally struct {
	count                          int
	ordered, received, coupon, fee amount
}

func tallyOf(rows ...billRow) (sum tally) {
	for _, r := range rows {
		sign, cash := amount(1), r.amount-r.coupon
		if r.isRefund() {
			sign = -1
		}
		sum.count++
		sum.ordered += sign * r.amount
		sum.received += sign * cash
		sum.coupon += sign * r.coupon
		sum.fee -= sign * ((cash*feePerMille + 500) / 1000)
	}
	return sum
}

func tallyByKind(rows []billRow) (paid, refunded tally) {
	isPayment := func(r billRow) bool { return !r.isRefund() }
	return tallyOf(slices.DeleteFunc(slices.Clone(rows), billRow.isRefund)...), tallyOf(slices.DeleteFunc(slices.Clone(rows), isPayment)...)
}

// textCell quotes merchant text only where it would break the row.
func (shape BillShape) textCell(text string) string {
	if !shape.BareText && strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func (shape BillShape) detailLine(r billRow) string {
	kind, sum := "交易", tallyOf(r)
	if r.isRefund() {
		kind = "退款"
	}
	padded := func(text string) string { return shape.textCell(text + "\t") }
	return strings.Join([]string{
		padded(r.tradeNo), padded(r.outTradeNo), padded(kind), shape.textCell(r.subject), wireTime(r.createdAt), wireTime(r.at),
		"\t", "\t", "\t", "\t", padded("*(" + buyerLogonID + ")"),
		sum.ordered.String(), sum.received.String(), zero, zero, zero, sum.coupon.String(), zero, "",
		padded(zero), zero, padded(r.outRequestNo), sum.fee.String(), zero, shape.textCell(r.body),
	}, ",")
}

// renderBill writes the zip: the summary, then the detail.
func renderBill(account string, start time.Time, rows []billRow, shape BillShape) ([]byte, error) {
	slices.SortStableFunc(rows, func(a, b billRow) int { return a.at.Compare(b.at) })
	day := billDay{account, start}
	all := tallyOf(rows...)
	paid, refunded := tallyByKind(rows)
	sums := fmt.Sprintf("%d,%d,%s,%s,0.00,%s,0.00,%s,0.00,%s", paid.count, refunded.count, all.ordered, all.received, all.coupon, all.fee, all.received+all.fee)
	files := []billFile{{"业务明细(汇总)", day.sheet("业务汇总", summaryHeader, []string{"\t,\t," + sums, "合计,," + sums})}}
	header, parts := detailHeader, max(shape.Parts, 1)
	if shape.ShortHeader {
		header = strings.Replace(header, "/请求号", "", 1)
	}
	for i := range parts {
		name, part := "业务明细", rows[len(rows)*i/parts:len(rows)*(i+1)/parts]
		if shape.Parts > 0 {
			name += "_" + strconv.Itoa(i+1)
		}
		paid, refunded := tallyByKind(part)
		files = append(files, billFile{name, day.sheet("业务明细", header, simkit.ViewAll(part, shape.detailLine),
			fmt.Sprintf("#交易合计：%d笔，商家实收共%s元，商家优惠共%s元", paid.count, paid.received, paid.coupon),
			fmt.Sprintf("#退款合计：%d笔，商家实收退款共%s元，商家优惠退款共%s元", refunded.count, refunded.received, refunded.coupon))})
	}
	return day.zip(files)
}

// billDay is what every file of one bill says about itself.
type billDay struct {
	account string
	start   time.Time
}

type billFile struct{ name, content string }

func (d billDay) sheet(title, header string, lines []string, footers ...string) string {
	// The time of export is fixed, so that every download of the same rows has the same bytes.
	exported, ruler := "#导出时间：["+d.start.Add(billReadyAfter).Format(billTime)+"]", strings.Repeat("-", 40)
	return strings.Join(slices.Concat([]string{
		"#支付宝" + title + "查询",
		"#账号：[" + d.account + "]",
		"#起始日期：[" + d.start.Format(billTime) + "]   终止日期：[" + d.start.Add(day).Format(billTime) + "]",
		"#" + ruler + title + "列表" + ruler,
		header,
	}, lines, []string{"#" + ruler + title + "列表结束" + ruler}, footers, []string{exported, ""}), "\r\n")
}

// zip writes names and contents in GBK.
func (d billDay) zip(files []billFile) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, file := range files {
		name := gbk(d.account + "_" + d.start.Format("20060102") + "_" + file.name + ".csv")
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, NonUTF8: true, Method: zip.Deflate})
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(entry, gbk(file.content)); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
