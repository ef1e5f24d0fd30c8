// Buys an item from the example shop. The mini program calls your server, and never holds daozhang's key.
// Make `purchase` once when the page opens, so that a second tap gets the same order.
// `done` runs when WeChat's sheet closes. It should ask your server what was shipped, since only the webhook proves a payment.
function buy(item, purchase, done) {
  const failed = () => wx.showToast({ title: '下单失败，请重试', icon: 'none' })
  wx.request({
    url: 'https://shop.example/miniprogram/buy',
    method: 'POST',
    header: { 'content-type': 'application/x-www-form-urlencoded' },
    data: { item, purchase },
    fail: failed,
    success({ statusCode, data: params }) {
      if (statusCode !== 200) return failed()
      wx.requestPayment({
        timeStamp: params.timeStamp,
        nonceStr: params.nonceStr,
        package: params.package,
        signType: params.signType,
        paySign: params.paySign,
        complete: done,
      })
    },
  })
}

module.exports = { buy }
