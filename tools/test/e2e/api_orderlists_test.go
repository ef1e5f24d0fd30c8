package e2e_test

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
	"daozhang/tools/alipaysim"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	"daozhang/tools/simkit"
	. "daozhang/tools/test/stacktest"
	"daozhang/tools/wechatsim"
)

// listedRow is an order or a refund.
type listedRow struct {
	OrderNo  string `json:"order_no"`
	RefundNo string `json:"refund_no"`
}

// listsWant reads a list to its end and back again, in pages of several sizes. It names a refund by its refund_no.
func listsWant(w *World, list, want string) {
	t := w.T
	t.Helper()
	parsed := Must(url.Parse(list))(t)
	for _, limit := range []string{"1", "2", "100"} {
		query := parsed.Query()
		query.Set("limit", limit)
		read := func(cursor string) (page wire.List[listedRow], names []string) {
			query.Set("cursor", cursor)
			page = Must(client.Get[wire.List[listedRow]](t.Context(), w.Support, parsed.Path, query))(t)
			for _, row := range page.Data {
				if names = append(names, row.OrderNo); row.RefundNo != "" {
					names[len(names)-1] += "/" + row.RefundNo
				}
			}
			return page, names
		}
		page, forth := read("")
		if page.PreviousCursor != "" || page.Incomplete {
			t.Errorf("the first page of %s is %+v", list, page)
		}
		back := forth
		for page.NextCursor != nil {
			page, back = read(*page.NextCursor)
			forth = append(forth, back...)
		}
		for page.PreviousCursor != "" {
			var names []string
			page, names = read(page.PreviousCursor)
			back = append(names, back...)
		}
		if strings.Join(forth, " ") != want || !slices.Equal(forth, back) {
			t.Errorf("%s by %s is %v, and backwards %v; want %s", list, limit, forth, back, want)
		}
	}
}

func listsRefund(w *World, orderNo, refundNo string, amount payment.Fen) {
	Must(w.Merchant.Refund(w.T.Context(), orderNo, wire.CreateRefund{RefundNo: refundNo, Amount: amount}))(w.T)
	w.Pass(5 * time.Second)
}

func listsMoment(w *World) string {
	w.Pass(time.Second)
	defer w.Pass(time.Second)
	return url.QueryEscape(time.Now().Format(time.RFC3339Nano))
}

func TestOrdersAreListedByStatusChannelAndTime(t *testing.T) {
	Run(t, Options{Alipay: true, Merchants: []devstack.MerchantOptions{{Name: "other"}}}, func(t *testing.T, w *World) {
		late := w.Create("late")
		w.Settle()
		w.CreatePaid("refunded")
		listsRefund(w, "refunded", "R1", Price)
		Must(w.Merchant.CreateOrder(t.Context(), wire.CreateOrder{OrderNo: "bare", Amount: Price, Description: "tea", UserID: "u"}))(t)
		middle := listsMoment(w)
		w.PayAlipay(w.CreateAlipay("alipay", alipay.QR), alipaysim.Payment{})
		w.Create("closed")
		Must(w.Merchant.Close(t.Context(), "closed"))(t)
		w.Pass(time.Second)
		w.Pay(late, wechatsim.Payment{})
		w.Create("waiting")
		w.As("other").Create("theirs")
		exactly := url.QueryEscape(w.Order("bare").CreatedAt.Format(time.RFC3339Nano))

		// An unpaid order is found in one way while it is young, and in another afterwards.
		for _, wait := range []time.Duration{0, 5 * time.Minute} {
			w.Pass(wait)
			for query, want := range map[string]string{
				"":                "waiting closed alipay bare refunded late",
				"status=WAIT_PAY": "waiting bare", "status=PAID": "alipay late", "status=CLOSED": "closed", "status=REFUNDED": "refunded",
				"channel=alipay": "alipay", "channel=wechat": "waiting closed refunded late", "channel=wechat&status=WAIT_PAY": "waiting",
				"created_from=" + exactly: "waiting closed alipay bare", "created_to=" + exactly: "refunded late",
				"created_from=" + exactly + "&created_to=" + exactly: "", "created_from=" + exactly + "&created_to=" + middle: "bare",
				"paid_from=1990-01-01": "late alipay refunded", "paid_from=" + middle: "late alipay", "paid_to=" + middle: "refunded",
				"paid_from=" + middle + "&channel=wechat": "late", "paid_from=" + middle + "&created_to=" + middle: "late",
				"paid_from=1990-01-01&status=REFUNDED": "refunded", "paid_from=1990-01-01&status=CLOSED": "", "created_from=9999-01-01": "",
				"user_id=u&status=WAIT_PAY": "bare", "user_id=u&status=PAID": "", "out_trade_no=" + late + "&status=CLOSED": "",
			} {
				listsWant(w, "/v1/orders?"+query, want)
			}
			listsWant(w.As("other"), "/v1/orders", "theirs")
		}
		for query, field := range map[string]string{
			"orders?status=paid": "status", "orders?channel=cash": "channel", "orders?paid_from=yesterday": "paid_from", "orders?cursor=~": "cursor",
			"orders?created_from=2027-02-02&created_to=2027-02-01": "created_to", "refunds?status=PAID": "status", "refunds?paid_from=2027-02-02": "paid_from",
		} {
			apiWantInvalid(t, w, "GET /v1/"+query, "", field)
		}
	})
}

func TestRefundsAreListedWhoeverBeganThem(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		outside := w.CreatePaid("A")
		w.CreatePaid("B")
		w.CreatePaid("C")
		listsRefund(w, "B", "done", 100)
		Must(w.Sim.RefundInConsole(outside, wechatsim.ConsoleRefund{Amount: 200, OutRefundNo: "by-hand"}))(t)
		w.Pass(5 * time.Second)
		Must(w.Operator.Sync(t.Context(), "A"))(t)
		middle := listsMoment(w)
		Must(0, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Hold: true}))(t)
		listsRefund(w, "C", "held", 300)
		Must(0, w.Sim.SetBalance(new(int64(0))))(t)
		listsRefund(w, "B", "unfunded", 400)
		for query, want := range map[string]string{
			"": "B/unfunded C/held A/channel.by-hand B/done", "status=SUCCESS": "A/channel.by-hand B/done", "status=PROCESSING": "C/held",
			"status=PENDING": "B/unfunded", "status=CLOSED": "", "channel=alipay": "", "created_from=" + middle: "B/unfunded C/held",
			"created_to=" + middle + "&status=PENDING": "",
		} {
			listsWant(w, "/v1/refunds?"+query, want)
		}
	})
}

// listsLag notes where the ledger's items are in the due index, and returns what puts them back there, as if it had not moved since.
func listsLag(w *World) (lag func()) {
	tables, ledger := dynamodb.NewFromConfig(w.Cloud.AWSConfig()), new(w.Cloud.PhysicalID("LedgerTable"))
	read := func() map[string]map[string]types.AttributeValue {
		items := map[string]map[string]types.AttributeValue{}
		for _, it := range Must(tables.Scan(w.T.Context(), &dynamodb.ScanInput{TableName: ledger}))(w.T).Items {
			if key := it["pk"].(*types.AttributeValueMemberS).Value; strings.HasPrefix(key, "order#") || strings.HasPrefix(key, "entry#") {
				items[key] = it
			}
		}
		return items
	}
	before := read()
	return func() {
		for key, it := range read() {
			maps.DeleteFunc(it, func(name string, _ types.AttributeValue) bool { return strings.HasPrefix(name, "due_") })
			if was := before[key]; was["due_pk"] != nil {
				it["due_pk"], it["due_sk"] = was["due_pk"], was["due_sk"]
			}
			Must(tables.PutItem(w.T.Context(), &dynamodb.PutItemInput{TableName: ledger, Item: it}))(w.T)
		}
	}
}

func TestALaggingIndexShowsNoRowThatHasStoppedMatching(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		old := w.Create("old")
		w.Pass(5 * time.Minute)
		w.CreatePaid("refunding")
		Must(0, w.Sim.SetRefundBehavior(wechatsim.RefundBehavior{Takes: simkit.Duration(20 * time.Second)}))(t)
		listsRefund(w, "refunding", "R", Price)
		young := w.Create("young")
		w.Settle()
		w.Create("unpaid")
		listsWant(w, "/v1/refunds?status=PROCESSING", "refunding/R")
		lag := listsLag(w)
		w.Pay(old, wechatsim.Payment{})
		w.Pay(young, wechatsim.Payment{})
		w.Pass(30 * time.Second)
		w.Create("unseen")
		lag()
		for list, want := range map[string]string{
			"orders": "unpaid young refunding old", "orders?status=WAIT_PAY": "unpaid", "orders?status=PAID": "",
			"refunds": "refunding/R", "refunds?status=PROCESSING": "",
		} {
			listsWant(w, "/v1/"+list, want)
		}
		if shown := apiList[wire.Order](t, w, "/v1/orders", 100)[1]; shown.Status != payment.OrderPaid {
			t.Errorf("the young order is shown as %s", shown.Status)
		}
	})
}

// listsFollow opens the first link that begins so in a page's markup.
func listsFollow(u consoleUser, page consolePage, before string) consolePage {
	u.T.Helper()
	link := regexp.MustCompile(regexp.QuoteMeta(before) + ` href="([^"]+)"`).FindStringSubmatch(page.HTML)
	if link == nil {
		u.T.Fatalf("there is no link after %s", before)
	}
	return u.get(html.UnescapeString(link[1]))
}

func listsRows(page consolePage) int {
	return strings.Count(page.HTML, `<td><a href="/console/orders/`)
}

func TestASearchLeadsToAllOfAUsersOrders(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		create := func(from, to int) {
			for i := from; i < to; i++ {
				Must(w.Merchant.CreateOrder(t.Context(), wire.CreateOrder{OrderNo: fmt.Sprint("A", i), Amount: Price, Description: "tea", UserID: "张 三&co"}))(t)
			}
		}
		u, search := consoleSignedIn(w, w.Support.Key), "/console/search?q="+url.QueryEscape(" 张 三&co")
		create(0, 25)
		if page := u.get(search); listsRows(page) != 25 || strings.Contains(page.HTML, `rel="next"`) {
			t.Errorf("25 orders are shown as %d", listsRows(page))
		}
		create(25, 53)
		first := u.get(search)
		second := listsFollow(u, first, `rel="next"`)
		if back := listsFollow(u, second, `rel="prev"`); listsRows(first) != 50 || listsRows(second) != 3 || listsRows(back) != 50 || strings.Contains(back.HTML, `rel="prev"`) {
			t.Errorf("53 orders are shown as %d, then %d, and back again %d", listsRows(first), listsRows(second), listsRows(back))
		}
		found := Must(w.Support.Search(t.Context(), "张 三&co"))(t)
		rest := Must(client.Get[wire.List[wire.Order]](t.Context(), w.Support, "/v1/orders", url.Values{"user_id": {"张 三&co"}, "cursor": {found.NextCursor}}))(t)
		if len(found.Orders) != 50 || len(rest.Data) != 3 {
			t.Errorf("the API found %d, and then %d", len(found.Orders), len(rest.Data))
		}
		// These were all made in one millisecond, and are all young.
		if all := apiList[wire.Order](t, w, "/v1/orders", 7); len(all) != 53 {
			t.Errorf("the list has %d orders", len(all))
		}
	})
}

func TestTheOverviewsFiguresLeadToTheirRows(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		Must(0, w.Cloud.PauseSchedule("CompensateFunction", "Sweep", true))(t)
		Must(0, w.Cloud.PauseSchedule("ReconcileFunction", "CatchUp", true))(t)
		w.CreatePaid("yesterday")
		w.Pass(time.Until(payment.DateOf(time.Now()).End().Add(time.Minute)))
		w.CreatePaid("early")
		w.Pass(time.Hour)
		w.CreatePaid("later")
		w.Create("unpaid")
		listsRefund(w, "yesterday", "R1", 500)
		u := consoleSignedIn(w, w.Support.Key)
		overview := u.get("/console")
		for before, want := range map[string][]string{
			`id="gross"><a`: {"later", "early"}, `</a></dd><dd><a`: {"yesterday"}, `<dt>Refunds</dt><dd><a`: {"yesterday"},
		} {
			page := listsFollow(u, overview, before)
			for _, orderNo := range want {
				if !strings.Contains(page.HTML, ">"+orderNo+"</a>") {
					t.Errorf("%s does not lead to %s:\n%s", before, orderNo, page.HTML[strings.Index(page.HTML, "<section"):])
				}
			}
			if listsRows(page) != len(want) {
				t.Errorf("%s leads to %d rows, want %v", before, listsRows(page), want)
			}
		}
		bars := regexp.MustCompile(`<a href="([^"]+)"><rect`).FindAllStringSubmatch(overview.HTML, -1)
		for _, bar := range bars {
			if rows := listsRows(u.get(html.UnescapeString(bar[1]))); rows != 1 {
				t.Errorf("the bar %s leads to %d rows", bar[1], rows)
			}
		}
		if len(bars) != 3 {
			t.Errorf("%d bars are links", len(bars))
		}
		// A browser sends the fields that were left empty too.
		filtered := u.get("/console/orders?status=WAIT_PAY&channel=&created_from=2000-01-01T08:30&created_to=&paid_from=&paid_to=")
		kept := strings.Contains(filtered.HTML, `value="2000-01-01T08:30"`) && strings.Contains(filtered.HTML, `value="WAIT_PAY" selected`)
		if !kept || listsRows(filtered) != 1 {
			t.Errorf("%d orders are waiting; the form keeps its filters: %v", listsRows(filtered), kept)
		}
		u.want(u.get("/console/refunds?status=ABNORMAL"), http.StatusOK, "Nothing matches")
	})
}
