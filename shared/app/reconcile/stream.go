package reconcile

import "daozhang/shared/rules/payment"

// Stream names the day's history and its task, in the stack that has that mark.
func (k DayKey) Stream(mark payment.Mark) string {
	return payment.Digest(payment.IDLength, string(mark), string(k.Merchant), string(k.Channel), string(k.Date))
}
