package alarm

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"daozhang/shared/support/outbound"
)

// Service is a chat service.
type Service string

// Lark counts as Feishu.
const (
	WeCom    Service = "WeCom"
	DingTalk Service = "DingTalk"
	Feishu   Service = "Feishu"
	Slack    Service = "Slack"
)

// Robot is a group chat's incoming webhook. Whoever has its URL can post there.
type Robot struct {
	URL string `json:"url"`
	// Secret signs each message, for a DingTalk or Feishu robot that asks for that.
	Secret string `json:"secret,omitzero"`
}

// Service is empty for a URL that is no robot's. The path decides, since a company can host WeCom or Feishu itself.
func (r Robot) Service() Service {
	target, err := url.Parse(r.URL)
	switch {
	case err != nil:
		return ""
	case target.Path == "/cgi-bin/webhook/send":
		return WeCom
	case target.Path == "/robot/send":
		return DingTalk
	case strings.HasPrefix(target.Path, "/open-apis/bot/v2/hook/"):
		return Feishu
	case strings.HasPrefix(target.Path, "/services/"):
		return Slack
	}
	return ""
}

// Check says why no message could be sent. allowHTTP is for the local stack.
func (r Robot) Check(allowHTTP bool) error {
	target, err := url.Parse(r.URL)
	switch service := r.Service(); {
	case err != nil || target.Hostname() == "" || target.Scheme != "https" && (target.Scheme != "http" || !allowHTTP):
		return errors.New("its URL must be an https URL")
	case service == "":
		return errors.New("its URL must be the webhook that WeCom, DingTalk, Feishu or Slack gave for the robot")
	case r.Secret != "" && service != DingTalk && service != Feishu:
		return fmt.Errorf("%s takes no signing secret", service)
	}
	return nil
}

const (
	connectTimeout = 3 * time.Second
	sendTimeout    = 8 * time.Second
	maxAnswerBytes = 8 << 10
)

// Send posts plain text once, and fails unless the service says that it took it. No error holds the URL.
func (r Robot) Send(ctx context.Context, dial outbound.Dialer, text string) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	client := outbound.Client(dial.Transport(connectTimeout, 0))
	defer client.CloseIdleConnections()
	request, err := r.request(ctx, text, time.Now())
	var response *http.Response
	if err == nil {
		response, err = client.Do(request)
	}
	if err != nil {
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err
		}
		return fmt.Errorf("%s did not answer: %w", r.Service(), err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // one that is cut short confirms nothing
	return r.verdict(response.StatusCode, answer)
}

// textMessage is WeCom's and DingTalk's.
type textMessage struct {
	Type string `json:"msgtype"`
	Text struct {
		Content string `json:"content"`
	} `json:"text"`
}

type feishuMessage struct {
	Timestamp string    `json:"timestamp,omitzero"`
	Sign      string    `json:"sign,omitzero"`
	Type      string    `json:"msg_type"`
	Content   plainText `json:"content"`
}

type plainText struct {
	Text string `json:"text"`
}

// slackEscapes are the three characters that Slack would read as markup, and the only entities that it decodes.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (r Robot) request(ctx context.Context, text string, now time.Time) (*http.Request, error) {
	var body []byte // the messages hold nothing that JSON cannot
	switch r.Service() {
	case WeCom, DingTalk:
		message := textMessage{Type: "text"}
		message.Text.Content = text
		body, _ = json.Marshal(message)
	case Feishu:
		message := feishuMessage{Type: "text", Content: plainText{text}}
		if r.Secret != "" {
			// Feishu counts seconds, and signs nothing with a key that holds the time.
			message.Timestamp = strconv.FormatInt(now.Unix(), 10)
			message.Sign = sign(message.Timestamp+"\n"+r.Secret, "")
		}
		body, _ = json.Marshal(message)
	case Slack:
		body, _ = json.Marshal(plainText{slackEscapes.Replace(text)})
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	if r.Service() == DingTalk && r.Secret != "" {
		query, timestamp := request.URL.Query(), strconv.FormatInt(now.UnixMilli(), 10)
		query.Set("timestamp", timestamp)
		query.Set("sign", sign(r.Secret, timestamp+"\n"+r.Secret))
		request.URL.RawQuery = query.Encode()
	}
	return request, nil
}

func sign(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// verdict reads the body, since all but Slack refuse a message with HTTP 200 and a code.
func (r Robot) verdict(status int, body []byte) error {
	var answer struct {
		ErrCode *int   `json:"errcode"`
		ErrMsg  string `json:"errmsg"`
		Code    *int   `json:"code"`
		Msg     string `json:"msg"`
	}
	unreadable := json.Unmarshal(body, &answer)
	code, reason := answer.ErrCode, answer.ErrMsg
	if r.Service() == Feishu {
		code, reason = answer.Code, answer.Msg
	}
	switch word := string(bytes.TrimSpace(body)); {
	case status == http.StatusOK && (r.Service() == Slack && word == "ok" || unreadable == nil && code != nil && *code == 0):
		return nil
	case code != nil && *code != 0:
		return fmt.Errorf("%s refused the message with code %d: %.200s", r.Service(), *code, reason)
	// Slack's reasons are single words. Any other body may be a proxy's page, which can quote the URL.
	case word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz_") == "":
		return fmt.Errorf("%s answered HTTP %d: %.60s", r.Service(), status, word)
	}
	return fmt.Errorf("%s answered HTTP %d, and did not confirm the message", r.Service(), status)
}
