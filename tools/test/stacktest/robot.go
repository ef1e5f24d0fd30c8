package stacktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"daozhang/shared/alarm"
)

// RobotToken is in the URL of every ChatRobot, so that a test can see that it is never shown.
const RobotToken = "r0b0t-t0ken"

// ChatRobot stands in for a group's robot. It refuses a message as its service does.
type ChatRobot struct {
	alarm.Robot

	service alarm.Service
	mu      sync.Mutex
	texts   []string
	removed bool
}

// OpenRobot starts a robot at a host of that name. With a secret, it checks signatures.
func (w *World) OpenRobot(name string, service alarm.Service, secret string) *ChatRobot {
	path := map[alarm.Service]string{
		alarm.WeCom: "/cgi-bin/webhook/send?key=", alarm.DingTalk: "/robot/send?access_token=", alarm.Feishu: "/open-apis/bot/v2/hook/", alarm.Slack: "/services/T1/B1/",
	}[service]
	robot := &ChatRobot{Robot: alarm.Robot{URL: "http://" + name + ".test" + path + RobotToken, Secret: secret}, service: service}
	server, listener := &http.Server{Handler: robot, ReadHeaderTimeout: time.Minute}, Must(w.Network.Listen(name+".test:80"))(w.T)
	go func() { _ = server.Serve(listener) }()
	w.T.Cleanup(func() { _ = server.Close() })
	return robot
}

// Remove has the robot refuse everything from now on.
func (r *ChatRobot) Remove() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removed = true
}

// Take returns the texts that were posted since it was last called.
func (r *ChatRobot) Take() (texts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	texts, r.texts = r.texts, nil
	return texts
}

func (r *ChatRobot) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text, ok := r.read(request)
	ok = ok && text != "" && !r.removed && request.Method == http.MethodPost &&
		strings.Contains(request.RequestURI, RobotToken) && strings.HasPrefix(request.Header.Get("Content-Type"), "application/json")
	answers := map[alarm.Service][2]string{
		alarm.WeCom:    {`{"errcode":0,"errmsg":"ok"}`, `{"errcode":93000,"errmsg":"invalid webhook url"}`},
		alarm.DingTalk: {`{"errcode":0,"errmsg":"ok"}`, `{"errcode":310000,"errmsg":"sign not match"}`},
		alarm.Feishu:   {`{"code":0,"msg":"success","data":{}}`, `{"code":19021,"msg":"sign match fail or timestamp is not within one hour from current time"}`},
		alarm.Slack:    {"ok", "no_service"},
	}[r.service]
	if ok {
		r.texts = append(r.texts, text)
		_, _ = fmt.Fprint(w, answers[0])
		return
	}
	if r.service == alarm.Slack {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = fmt.Fprint(w, answers[1])
}

func (r *ChatRobot) read(request *http.Request) (text string, ok bool) {
	var body struct {
		MsgType, Timestamp, Sign string
		FeishuType               string `json:"msg_type"`
		Text                     json.RawMessage
		Content                  struct{ Text string }
	}
	if json.NewDecoder(request.Body).Decode(&body) != nil {
		return "", false
	}
	signed := func(signature, key, message, timestamp string, unit time.Duration) bool {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(message))
		count, _ := strconv.ParseInt(timestamp, 10, 64)
		age := time.Now().UnixNano()/int64(unit) - count
		return r.Secret == "" || signature == base64.StdEncoding.EncodeToString(mac.Sum(nil)) && max(age, -age) < int64(time.Hour/unit)
	}
	switch r.service {
	case alarm.Slack:
		err := json.Unmarshal(body.Text, &text)
		return text, err == nil
	case alarm.Feishu:
		return body.Content.Text, body.FeishuType == "text" && signed(body.Sign, body.Timestamp+"\n"+r.Secret, "", body.Timestamp, time.Second)
	default:
		var inner struct{ Content string }
		ok, timestamp := json.Unmarshal(body.Text, &inner) == nil, request.FormValue("timestamp")
		return inner.Content, ok && body.MsgType == "text" && len(inner.Content) <= 2048 &&
			signed(request.FormValue("sign"), r.Secret, timestamp+"\n"+r.Secret, timestamp, time.Millisecond)
	}
}
