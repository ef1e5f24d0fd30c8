package wire

// ListedRefund is a refund in the list of all orders' refunds. Its Channel is set.
type ListedRefund struct {
	OrderNo string `json:"order_no"`
	Refund
}
