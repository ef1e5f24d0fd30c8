package wechatsim

import (
	"cmp"
	"net/http"
	"slices"

	"daozhang/tools/simkit"
)

const (
	maxSubMerchants  = 999
	defaultSubOpenID = "oSimulatedSubBuyer0000000001"
)

// SubMerchant is a merchant that a service provider acts for. AppID is its sub_appid.
type SubMerchant struct {
	MchID, AppID string
}

// PartnerSpelling is how a service provider's refund notification names the
// merchant. WeChat Pay's guide lists one way and shows another in its example.
type PartnerSpelling string

const (
	// SpellingPartner, the default, has sp_mchid and sub_mchid.
	SpellingPartner PartnerSpelling = "sp_mchid"
	// SpellingMchID has the provider as mchid, and sub_mchid.
	SpellingMchID PartnerSpelling = "mchid"
	// SpellingMchIDOnly has the sub-merchant as mchid, and nothing else.
	SpellingMchIDOnly PartnerSpelling = "mchid_only"
)

func (sp PartnerSpelling) check() error {
	return simkit.CheckOneOf("spelling", cmp.Or(sp, SpellingPartner), SpellingPartner, SpellingMchID, SpellingMchIDOnly)
}

// partnerIDs take the place of mchid and appid in a service provider's trades.
type partnerIDs struct {
	SpAppID  string `json:"sp_appid,omitempty"`
	SpMchID  string `json:"sp_mchid,omitempty"`
	SubAppID string `json:"sub_appid,omitempty"`
	SubMchID string `json:"sub_mchid,omitempty"`
}

// owner names the merchant in a query, a close or a refund notification.
type owner struct {
	MchID    string `json:"mchid,omitempty"`
	SpMchID  string `json:"sp_mchid,omitempty"`
	SubMchID string `json:"sub_mchid,omitempty"`
}

func (id identity) isProvider() bool { return len(id.subMerchants) > 0 }

// firstSubMchID is empty for a direct merchant.
func (id identity) firstSubMchID() string {
	if !id.isProvider() {
		return ""
	}
	return id.subMerchants[0].MchID
}

// inMode keeps a direct merchant off the partner paths, and a provider off the direct ones.
func (id identity) inMode(partner bool, handle apiHandler) apiHandler {
	if partner == id.isProvider() {
		return handle
	}
	return func(apiRequest) (answer, error) {
		return answer{}, refuse(http.StatusForbidden, "NO_AUTH", "/v3/pay/partner/ is for service providers, and /v3/pay/transactions/ for direct merchants")
	}
}

// checkSubMerchant demands one of a provider's sub-merchants, and none of a direct merchant.
func (id identity) checkSubMerchant(mchID, appID string) error {
	i := slices.IndexFunc(id.subMerchants, func(sub SubMerchant) bool { return sub.MchID == mchID })
	switch {
	case !id.isProvider() && mchID+appID == "":
		return nil
	case !id.isProvider():
		return paramError("sub_mchid and sub_appid are for service providers")
	case mchID == "":
		return paramError("a service provider must send sub_mchid")
	case i < 0:
		return refuse(http.StatusForbidden, "NO_AUTH", "sub_mchid is not one of this provider's sub-merchants")
	case appID != "" && appID != id.subMerchants[i].AppID:
		return refuse(http.StatusBadRequest, "APPID_MCHID_NOT_MATCH", "sub_appid is not bound to this sub_mchid")
	}
	return nil
}

func (id identity) checkOwner(o owner) error {
	mchID, misplaced := o.MchID, o.SpMchID
	if id.isProvider() {
		mchID, misplaced = misplaced, mchID
	}
	if misplaced != "" {
		return paramError("a service provider sends sp_mchid, and a direct merchant mchid")
	}
	return cmp.Or(id.checkMchID(mchID), id.checkSubMerchant(o.SubMchID, ""))
}

// belongsTo is false for a nil trade. One sub-merchant's trades do not exist for another.
func (t *trade) belongsTo(subMchID string) bool {
	return t != nil && t.request.SubMchID == subMchID && (t.charge == nil || !t.charge.HiddenFromV3)
}

// adoptSpelling refuses the other mode's fields, and moves a provider's own ids to where a direct merchant has them.
func (c *createRequest) adoptSpelling(provider bool) error {
	switch {
	case !provider && (c.partnerIDs != partnerIDs{} || c.Payer.SpOpenID+c.Payer.SubOpenID != ""):
		return paramError("fields that begin with sp_ or sub_ are for service providers")
	case !provider:
		return nil
	case c.AppID+c.MchID+c.Payer.OpenID != "":
		return paramError("a service provider sends sp_appid, sp_mchid and sp_openid in place of appid, mchid and openid")
	case c.Payer.SubOpenID != "" && c.SubAppID == "":
		return fieldError("/sub_appid", c.SubAppID, "is required with sub_openid")
	}
	c.AppID, c.MchID, c.Payer.OpenID = c.SpAppID, c.SpMchID, c.Payer.SpOpenID
	return nil
}

// transaction is the trade in its merchant's spelling.
func (t *trade) transaction() transaction {
	tx := t.directTransaction()
	if t.request.SubMchID == "" {
		return tx
	}
	tx.partnerIDs = partnerIDs{SpAppID: tx.AppID, SpMchID: tx.MchID, SubAppID: t.request.SubAppID, SubMchID: t.request.SubMchID}
	tx.AppID, tx.MchID = "", ""
	if t.receipt != nil {
		tx.SubMchID, tx.Payer = t.receipt.subMchID, payer{SpOpenID: tx.Payer.OpenID, SubOpenID: t.subOpenID()}
	}
	return tx
}

// subOpenID names the buyer under sub_appid, if the trade has one.
func (t *trade) subOpenID() string {
	if t.request.SubAppID == "" {
		return ""
	}
	return cmp.Or(t.request.Payer.SubOpenID, defaultSubOpenID)
}

func (r *refund) owner() owner {
	paid := r.trade.receipt
	switch {
	case r.trade.request.SubMchID == "":
		return owner{MchID: paid.mchID}
	case r.spelling == SpellingMchID:
		return owner{MchID: paid.mchID, SubMchID: paid.subMchID}
	case r.spelling == SpellingMchIDOnly:
		return owner{MchID: paid.subMchID}
	default:
		return owner{SpMchID: paid.mchID, SubMchID: paid.subMchID}
	}
}
