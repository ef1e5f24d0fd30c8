package alarm

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"daozhang/shared/rules/payment"
)

// Text is a notice as people read it. Every message begins with daozhang, which a robot can take as its keyword.
func (s *Settings) Text(stack string, n Notice) string {
	stage, summary := n.Stage, n.Summary
	if words, known := inChinese[n.Entry]; known && s.Language == "zh" {
		stage, summary = words.stage, words.summary
	}
	state := s.levelName(n.Level)
	if n.Over {
		state, summary = s.say("OVER", "已恢复"), s.say("This alarm is over: ", "以下告警已解除：")+summary
	}
	lines := []string{fmt.Sprintf("[daozhang %s] %s", state, stack)}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+value)
		}
	}
	add(s.say("Stage: ", "环节："), stage)
	add("", summary)
	add(s.say("Alarm: ", "告警："), n.Name)
	if !n.At.IsZero() {
		add(s.say("Time: ", "时间："), n.At.In(payment.ChinaTime).Format(time.DateTime)+" UTC+8")
	}
	if n.Entry != "" {
		add(s.say("Runbook: ", "处理手册："), s.runbook()+"#"+n.Entry)
	}
	return strings.Join(lines, "\n")
}

// TestText is a message that nobody can take for an alarm.
func (s *Settings) TestText(stack string, level Level) string {
	format := s.say("[daozhang TEST] %s\nThis is only a test. %s alarms are posted here.\nRunbook: %s", "[daozhang 测试] %s\n这只是一条测试消息。“%s”级别的告警会发到这里。\n处理手册：%s")
	return fmt.Sprintf(format, stack, s.levelName(level), s.runbook())
}

func (s *Settings) runbook() string { return cmp.Or(s.RunbookURL, "docs/runbook.md") }

func (s *Settings) levelName(level Level) string {
	if level == Critical {
		return s.say("CRITICAL", "严重")
	}
	return s.say("WARNING", "警告")
}

func (s *Settings) say(english, chinese string) string {
	if s.Language == "zh" {
		return chinese
	}
	return english
}

// inChinese is by the runbook's entry. The English is in each alarm's description.
var inChinese = map[string]struct{ stage, summary string }{
	"creation-failing":      {"下单", "最近一小时超过 5% 的订单创建失败，买家无法付款。"},
	"api-failing":           {"商户 API", "API、收银台和控制台超过 1% 的请求返回 5xx。"},
	"notify-failing":        {"接收通知", "渠道的通知无法解密或保存。"},
	"notifications-missing": {"接收通知", "渠道的通知被拒收或没有到达，密钥或通知地址可能有误。"},
	"inbox-backlog":         {"更新订单", "支付和退款已保存，但五分钟仍未更新到订单。"},
	"deadline-backlog":      {"更新订单", "重试队列积压，订单未能按时过期。"},
	"tasks-failing":         {"后台任务", "任务持续意外失败。"},
	"sweep-stopped":         {"补偿", "十分钟内没有完成过扫描，丢失和延后的任务不会启动。"},
	"renewals-overdue":      {"续费", "续费、提醒和用量账单的处理已延误。"},
	"renewals-waiting":      {"续费", "支付渠道没有响应，自动续费无法扣款。"},
	"channel-backlog":       {"补偿", "查单、关单和退款积压。"},
	"channel-failing":       {"调用渠道", "超过一成的调用失败。"},
	"certificates-failing":  {"证书", "六小时内有三小时无法获取微信支付的平台证书。"},
	"certificate-expiring":  {"证书", "微信支付最新的平台证书将在两周内过期。"},
	"secret-unreadable":     {"配置", "某个密钥配置有误，或密钥、证书无法重新读取。"},
	"delivery-failing":      {"Webhook 投递", "投递成功率过低，业务系统会延迟得知付款。"},
	"delivery-backlog":      {"Webhook 投递", "事件已到期，仍未尝试投递。"},
	"deliveries-waiting":    {"Webhook 投递", "WebhooksSecret 为空或无效，事件正在等待。"},
	"dead-letters":          {"死信", "重试耗尽或被拒收的任务过多。"},
	"dead-letters-left":     {"死信", "死信已等待人工处理十二小时。"},
	"cases-open":            {"异常单", "有异常单等待人工处理，例如已付款却未能入账。"},
	"day-unreconciled":      {"对账", "某日结束 18 小时后仍未完成对账，或每小时的检查已停止。"},
	"bill-differs":          {"对账", "某日账单存在无法自动修复的差异。"},
	"release":               {"发布", "有函数出错，进行中的更新会被回滚。"},
	OwnEntry:                {"告警机器人", "有告警消息未能发到群里，请到仪表板查看当前的告警。"},
}
