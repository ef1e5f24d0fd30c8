package wechatsim

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"daozhang/tools/simkit"
)

const (
	eventPaid         = "TRANSACTION.SUCCESS"
	refundEventPrefix = "REFUND."
)

var eventSummaries = map[string]string{
	eventPaid:         "支付成功",
	"REFUND.SUCCESS":  "退款成功",
	"REFUND.CLOSED":   "退款关闭",
	"REFUND.ABNORMAL": "退款异常",
}

// event is what stays the same on every try of a notification.
type event struct {
	id, eventType           string
	createdAt               time.Time
	plaintext               []byte
	url                     string // empty for the console URL
	outTradeNo, outRefundNo string
	v2                      *v2Payment // sent in place of plaintext, unless nil
}

func (s *Simulator) newEventLocked(eventType string, plaintext []byte) event {
	return event{id: s.newUUIDLocked(), eventType: eventType, createdAt: s.engine.Now(), plaintext: plaintext}
}

type envelope struct {
	ID           string `json:"id"`
	CreateTime   string `json:"create_time"`
	ResourceType string `json:"resource_type"`
	EventType    string `json:"event_type"`
	Summary      string `json:"summary"`
	Resource     struct {
		OriginalType string `json:"original_type"`
		sealed
	} `json:"resource"`
}

// Tampering makes a built notification wrong in chosen ways. The zero value leaves it genuine.
type Tampering struct {
	// Timestamp is signed in place of the present time.
	Timestamp time.Time
	// Serial picks the platform certificate that signs. Any other value is
	// sent as it is, with a signature by the public key's private half.
	Serial string
	// APIv3Key encrypts in place of the merchant's. It must have 32 bytes.
	APIv3Key string
	// Probe gives a WECHATPAY/SIGNTEST/ signature.
	Probe bool
}

// TradeNotification builds a paid trade's notification without sending it.
// Pay with Copies(0) to keep the simulator from sending its own.
func (s *Simulator) TradeNotification(outTradeNo string, t Tampering) (simkit.Notification, error) {
	s.mu.Lock()
	paid, err := s.paymentEventLocked(outTradeNo)
	s.mu.Unlock()
	if err != nil {
		return simkit.Notification{}, err
	}
	return s.buildNotification(paid, t)
}

// RefundNotification builds the notification of a settled refund's present status without sending it.
func (s *Simulator) RefundNotification(outRefundNo string, t Tampering) (simkit.Notification, error) {
	s.mu.Lock()
	settled, err := s.refundEventLocked(outRefundNo, "")
	s.mu.Unlock()
	if err != nil {
		return simkit.Notification{}, err
	}
	return s.buildNotification(settled, t)
}

// EventNotification builds a notification of any type around any plaintext without sending it.
func (s *Simulator) EventNotification(eventType string, plaintext []byte, t Tampering) (simkit.Notification, error) {
	s.mu.Lock()
	e := s.newEventLocked(eventType, plaintext)
	s.mu.Unlock()
	return s.buildNotification(e, t)
}

// RawNotification signs body as it is, whether or not it is an envelope or even JSON.
func (s *Simulator) RawNotification(body []byte, t Tampering) simkit.Notification {
	if t.Timestamp.IsZero() {
		t.Timestamp = time.Now()
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Mozilla/4.0"}}
	s.notificationSigner(t.Serial).sign(header, body, t.Timestamp, t.Probe)
	return simkit.Notification{Header: header, Body: body}
}

func (s *Simulator) buildNotification(e event, t Tampering) (simkit.Notification, error) {
	key := cmp.Or(t.APIv3Key, s.apiV3Key())
	if err := checkAPIv3Key(key); err != nil {
		return simkit.Notification{}, err
	}
	body := envelope{
		ID:           e.id,
		CreateTime:   wireTime(e.createdAt),
		ResourceType: "encrypt-resource",
		EventType:    e.eventType,
		Summary:      cmp.Or(eventSummaries[e.eventType], "通知"),
	}
	family, _, _ := strings.Cut(strings.ToLower(e.eventType), ".")
	body.Resource.OriginalType = family
	body.Resource.sealed = seal(key, family, e.plaintext)
	return s.RawNotification(simkit.Marshal(body), t), nil
}
