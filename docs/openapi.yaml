openapi: 3.1.0
info:
  title: daozhang
  version: "1"
  description: |
    WeChat Pay and Alipay orders, refunds, subscriptions and events. Amounts are integer fen and times are RFC 3339.

    A request body is one JSON object in UTF-8, of at most 65536 bytes, whatever its `Content-Type` says.
    A leading byte order mark is ignored. An optional field that is `null` counts as absent. Unknown, misspelt
    and repeated fields and query parameters are refused by name. `POST /v1/usage` takes a larger body, and `POST /v1/uploads` a file.

    Your own numbers (`order_no`, `refund_no`) are the idempotency keys. A repeat answers with the same object,
    and a repeat with other parameters is a 409, so any request may be sent again after a timeout or a 5xx.

    A key belongs to one merchant, and reaches only that merchant's numbers, ids and lists. Another's are a 404.

    `x-roles` lists the key roles that may call an operation. Webhooks are described under `webhooks`.
    Later versions may add fields and values to answers, so a client should ignore those that it does not know.
servers:
  - url: /
    description: The stack's `ApiUrl` output. The routes under `/notify` are on a host of their own, that of the `NotifyUrl` output.
security:
  - apiKey: []
tags:
  - {name: Orders, description: "Take a payment, confirm the goods, refund."}
  - {name: Billing, description: "Plans, subscriptions and their invoices."}
  - {name: Usage, description: Metered usage and prepaid credits.}
  - {name: Events, description: "What webhooks carry, kept for ever."}
  - {name: Cases, description: Money and work that need a person.}
  - {name: Dead letters, description: Work that ran out of tries.}
  - {name: Reconciliation, description: Each day's bill against the books.}
  - {name: Operations, description: "Search, a day's takings, and who did what."}
  - {name: Checkout, description: The buyer's page. Its token is its only credential.}
  - {name: Notifications, description: Called by WeChat Pay and Alipay.}

paths:
  /v1/orders:
    post:
      operationId: createOrder
      tags: [Orders]
      summary: Create an order
      description: |
        With `payment`, also starts that payment. Without, the buyer's page starts one when it is opened.
        After a 503 the order may exist without a usable payment: send the same request again.
      x-roles: [merchant, operator]
      parameters:
        - {name: traceparent, in: header, description: "A W3C trace context, which comes back on the order's webhooks and is in its logs. An invalid one is ignored.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateOrder'}
            example: {order_no: A1001, amount: 1999, description: 龙井茶 250g, payment: {method: wechat.native}}
      responses: &orderOrConflict
        '200': {$ref: '#/components/responses/Order'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    get:
      operationId: listOrders
      tags: [Orders]
      summary: List orders
      description: |
        Newest first: by when they were paid if `paid_from` or `paid_to` is given without `user_id`, and otherwise by when they were created.
        An order must match every filter. Give at most one of `user_id`, `out_trade_no` and `transaction_id`. The list can lag by a moment.
      x-roles: [merchant, operator, support]
      parameters:
        - {name: status, in: query, description: Only orders that have this status now., schema: {type: string, enum: [WAIT_PAY, PAID, REFUNDED, CLOSED]}}
        - &listedChannel {name: channel, in: query, description: "The channel of the payment. For an unpaid order, that of its last one.", schema: {type: string, enum: [wechat, alipay]}}
        - &createdFrom {name: created_from, in: query, description: "Created at or after this RFC 3339 time. A date, or a time with no zone, is in UTC+8.", schema: {type: string, minLength: 1}}
        - &createdTo {name: created_to, in: query, description: Created before this time., schema: {type: string, minLength: 1}}
        - {name: paid_from, in: query, description: Paid at or after this time., schema: {type: string, minLength: 1}}
        - {name: paid_to, in: query, description: Paid before this time., schema: {type: string, minLength: 1}}
        - {name: user_id, in: query, description: Your id for the buyer., schema: {type: string, minLength: 1}}
        - {name: out_trade_no, in: query, description: The number of any of the order's payments., schema: {type: string, minLength: 1}}
        - {name: transaction_id, in: query, description: "The channel's id, which the buyer sees on their receipt.", schema: {type: string, minLength: 1}}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page of orders.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Order'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
                  previous_cursor: &previousCursor {type: string, description: The `cursor` of the page before. Absent on the first.}
                  incomplete: &incomplete {type: boolean, description: Present while what an earlier release stored is being added to the list.}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/refunds:
    get:
      operationId: listRefunds
      tags: [Orders]
      summary: List refunds
      description: The refunds of all orders, newest first. The list can lag by a moment.
      x-roles: [merchant, operator, support]
      parameters:
        - {name: status, in: query, description: Only refunds that have this status now., schema: {type: string, enum: [PENDING, PROCESSING, SUCCESS, CLOSED, ABNORMAL]}}
        - *listedChannel
        - *createdFrom
        - *createdTo
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page of refunds, each with its `order_no` and `channel`.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Refund'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
                  previous_cursor: *previousCursor
                  incomplete: *incomplete
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/orders/{order_no}:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    get:
      operationId: getOrder
      tags: [Orders]
      summary: Read an order
      description: Sees every finished change, and does not call the channel.
      x-roles: [merchant, operator, support]
      responses: &order
        '200': {$ref: '#/components/responses/Order'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/orders/{order_no}/history:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    get:
      operationId: listOrderHistory
      tags: [Orders]
      summary: Read an order's audit trail
      description: One entry for each version of the order, oldest first.
      x-roles: [merchant, operator, support]
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/Cursor'}]
      responses:
        '200':
          description: A page of changes.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/HistoryEntry'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/orders/{order_no}/deliveries:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    get:
      operationId: listOrderDeliveries
      tags: [Events]
      summary: See what became of an order's webhooks
      description: One entry for each event and endpoint, and one more for each resend, with the answers that it got.
      x-roles: [merchant, operator, support]
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/Cursor'}]
      responses:
        '200':
          description: A page of deliveries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Delivery'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/orders/{order_no}/payments:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    post:
      operationId: startPayment
      tags: [Orders]
      summary: Start a payment
      description: |
        A live payment with the same parameters is reused, and its pay parameters renewed if they have lapsed. Any other live
        payment is closed. An order takes at most 20 payments.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StartPayment'}
            example: {method: wechat.jsapi, openid: oUpF8uMuAJO_M2pxb1Q9zNjWeS6o}
      responses: *orderOrConflict

  /v1/orders/{order_no}/close:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    post:
      operationId: closeOrder
      tags: [Orders]
      summary: Cancel an unpaid order
      description: The order closes at once and its trades afterwards. Money that still arrives opens a `paid_after_close` case.
      x-roles: [merchant, operator]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses: *orderOrConflict

  /v1/orders/{order_no}/sync:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    post:
      operationId: syncOrder
      tags: [Orders]
      summary: Ask the channel now
      description: |
        Queries the order's payments and unfinished refunds, and answers with the order after that. A refund that was made elsewhere
        shows as `refunded_elsewhere` on its payment, with a case. WeChat Pay reveals only a payment's first refund, and Alipay only a full one; the bill brings the rest.
      x-roles: [merchant, operator, support]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses: *order

  /v1/orders/{order_no}/fulfill:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    post:
      operationId: fulfillOrder
      tags: [Orders]
      summary: Confirm that the goods were granted
      description: On an unpaid order this is recorded, and flagged with `fulfilled_unpaid`.
      x-roles: [merchant, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reference: {type: [string, 'null'], maxLength: 128, description: Your id for the shipment or grant.}
            example: {reference: SF1234567890}
      responses: *orderOrConflict

  /v1/orders/{order_no}/refunds:
    parameters: [{$ref: '#/components/parameters/OrderNo'}]
    post:
      operationId: refundOrder
      tags: [Orders]
      summary: Refund some or all of a paid order
      description: |
        Reserves the amount and answers at once, with the refund `PENDING`. `refund.succeeded` or `refund.failed` follows.
        A payment takes at most 50 refunds, which go out a minute apart.
        A key may have a daily limit on refunds. A support key that has one may call this too.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [refund_no, amount]
              properties:
                refund_no: {$ref: '#/components/schemas/Number'}
                amount: {$ref: '#/components/schemas/Amount'}
                reason: {type: [string, 'null'], maxLength: 256, description: The buyer sees its first 80 bytes.}
            example: {refund_no: R1, amount: 500, reason: 少发一件}
      responses: *orderOrConflict

  /v1/plans:
    post:
      operationId: createPlan
      tags: [Billing]
      summary: Create a plan
      description: |
        A plan never changes. A repeat returns the same plan.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreatePlan'}
            example: {plan_no: pro, name: 专业版, amount: 2900, interval: month}
      responses:
        '200': {$ref: '#/components/responses/Plan'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    get:
      operationId: listPlans
      tags: [Billing]
      summary: List plans
      description: |
        Newest first.
      x-roles: [merchant, operator, support]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Plan'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/plans/{plan_no}:
    parameters: [{$ref: '#/components/parameters/PlanNo'}]
    get:
      operationId: getPlan
      tags: [Billing]
      summary: Read a plan
      x-roles: [merchant, operator, support]
      responses:
        '200': {$ref: '#/components/responses/Plan'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions:
    post:
      operationId: createSubscription
      tags: [Billing]
      summary: Create a subscription
      description: |
        It begins with its trial, or else with an open invoice. A repeat returns the same subscription.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateSubscription'}
            example: {subscription_no: S1001, plan_no: pro, user_id: u42}
      responses:
        '200': {$ref: '#/components/responses/Subscription'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    get:
      operationId: listSubscriptions
      tags: [Billing]
      summary: List subscriptions
      description: |
        Newest first. The list can lag by a moment. With both filters a page can be short, and still have a next one.
      x-roles: [merchant, operator, support]
      parameters:
        - {name: user_id, in: query, description: Only this user's., schema: {type: string, minLength: 1}}
        - {name: status, in: query, description: Only those with this status., schema: {type: string, minLength: 1}, example: PAST_DUE}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Subscription'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    get:
      operationId: getSubscription
      tags: [Billing]
      summary: Read a subscription
      x-roles: [merchant, operator, support]
      responses:
        '200': {$ref: '#/components/responses/Subscription'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}/history:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    get:
      operationId: listSubscriptionHistory
      tags: [Billing]
      summary: List every change of a subscription
      description: |
        Oldest first.
      x-roles: [merchant, operator, support]
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/HistoryEntry'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}/cancel:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    post:
      operationId: cancelSubscription
      tags: [Billing]
      summary: Cancel a subscription
      description: |
        Either way, an open renewal is voided and the mandate ends at once. Nothing is refunded.
      x-roles: [merchant, operator]
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {at: {type: string, enum: [period_end, now], description: The default is `period_end`.}}}
            example: {at: period_end}
      responses:
        '200': {$ref: '#/components/responses/Subscription'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}/pause:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    post:
      operationId: pauseSubscription
      tags: [Billing]
      summary: Pause renewals
      description: |
        An open renewal is voided. The time that is paid for runs on.
      x-roles: [merchant, operator]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses:
        '200': {$ref: '#/components/responses/Subscription'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}/resume:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    post:
      operationId: resumeSubscription
      tags: [Billing]
      summary: Resume renewals
      description: |
        Ends a pause, or takes back your own cancellation if it has yet to take effect. If the paid time has run out, a new period begins now.
        A buyer's cancellation cannot be taken back.
      x-roles: [merchant, operator]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses:
        '200': {$ref: '#/components/responses/Subscription'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}/change:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    post:
      operationId: changeSubscription
      tags: [Billing]
      summary: Change the plan
      description: |
        A dearer plan with the same period begins at once, with an invoice for the difference. Any other begins with the first unpaid period.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [plan_no], properties: {plan_no: {type: string}}}
            example: {plan_no: team}
      responses:
        '200': {$ref: '#/components/responses/Subscription'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/invoices:
    get:
      operationId: listInvoices
      tags: [Billing]
      summary: List invoices
      description: |
        Newest first. By `subscription_no` the list is exact. With both filters a page can be short, and still have a next one.
      x-roles: [merchant, operator, support]
      parameters:
        - {name: subscription_no, in: query, description: Only those of this subscription., schema: {type: string, minLength: 1}}
        - {name: status, in: query, description: Only those with this status., schema: {type: string, minLength: 1}, example: OPEN}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Invoice'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/invoices/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getInvoice
      tags: [Billing]
      summary: Read an invoice
      x-roles: [merchant, operator, support]
      responses:
        '200': {$ref: '#/components/responses/Invoice'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/invoices/{id}/payments:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: payInvoice
      tags: [Billing]
      summary: Start a payment for an invoice
      description: |
        It answers with the order that pays the invoice, which is made if there is none that can be paid.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StartPayment'}
            example: {method: wechat.native}
      responses:
        '200': {$ref: '#/components/responses/Order'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/invoices/{id}/fulfill:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: fulfillInvoice
      tags: [Billing]
      summary: Confirm that a paid invoice was granted
      description: |
        This is the same as fulfilling its order.
      x-roles: [merchant, operator]
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {reference: {type: string, maxLength: 128}}}
            example: {reference: grant-77}
      responses:
        '200': {$ref: '#/components/responses/Invoice'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/invoices/{id}/void:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: voidInvoice
      tags: [Billing]
      summary: Void an invoice
      description: |
        A renewal's period is forgiven, an upgrade is undone, and a subscription that was never paid ends.
      x-roles: [operator]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses:
        '200': {$ref: '#/components/responses/Invoice'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/figures/subscriptions:
    get:
      operationId: getSubscriptionFigures
      tags: [Billing]
      summary: Count subscriptions and their revenue
      x-roles: [operator, support]
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/SubscriptionFigures'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/usage:
    post:
      operationId: reportUsage
      tags: [Usage]
      summary: Report usage
      description: |
        It answers once each event is stored or refused. A copy counts once, so after any failure send the same batch again.
        An event that is not a `UsageEvent` is rejected alone. The body may be up to 1 MiB.
      x-roles: [merchant, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [events], properties: {events: {type: array, maxItems: 1000, items: {anyOf: [{$ref: '#/components/schemas/UsageEvent'}, {description: Anything else is rejected.}]}}}}
            example: {events: [{id: req-9f2, subscription_no: S1001, meter: tokens, quantity: 1832, reference: task-77}]}
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/UsageReceipt'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/subscriptions/{subscription_no}/usage:
    parameters: [{$ref: '#/components/parameters/SubscriptionNo'}]
    get:
      operationId: getUsage
      tags: [Usage]
      summary: Read the period's usage so far
      description: |
        It can lag by a moment.
      x-roles: [merchant, operator, support]
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/Usage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/invoices/{id}/usage:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: listInvoiceUsage
      tags: [Usage]
      summary: List the events that an invoice bills
      description: |
        Oldest first. With `meter` a page can be short, and still have a next one.
      x-roles: [merchant, operator, support]
      parameters:
        - {name: meter, in: query, description: Only the events of this line., schema: {type: string, minLength: 1}}
        - {name: limit, in: query, description: The most on a page., schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/UsageEvent'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/credits/{user_id}:
    parameters: [{$ref: '#/components/parameters/UserID'}]
    get:
      operationId: getCredits
      tags: [Usage]
      summary: Read a user's balance
      description: |
        A user who has never had credits has 0.
      x-roles: [merchant, operator, support]
      parameters: [{$ref: '#/components/parameters/User'}]
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credits'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/credits/{user_id}/entries:
    parameters: [{$ref: '#/components/parameters/UserID'}]
    get:
      operationId: listCreditEntries
      tags: [Usage]
      summary: List the moves of a user's credits
      description: |
        Newest first. The list can lag by a moment.
      x-roles: [merchant, operator, support]
      parameters:
        - {$ref: '#/components/parameters/User'}
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/CreditEntry'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/credits/{user_id}/grant:
    parameters: [{$ref: '#/components/parameters/UserID'}]
    post:
      operationId: grantCredits
      tags: [Usage]
      summary: Give credits
      description: |
        A repeat gives no more.
      x-roles: [merchant, operator]
      parameters: [{$ref: '#/components/parameters/User'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MoveCredits'}
            example: {id: welcome, amount: 500}
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credits'}}}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/credits/{user_id}/spend:
    parameters: [{$ref: '#/components/parameters/UserID'}]
    post:
      operationId: spendCredits
      tags: [Usage]
      summary: Spend credits
      description: |
        A repeat takes no more. The balance never goes below zero.
      x-roles: [merchant, operator]
      parameters: [{$ref: '#/components/parameters/User'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MoveCredits'}
            example: {id: task-77, amount: 120, reference: chat-5}
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credits'}}}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/credits/{user_id}/settle:
    parameters: [{$ref: '#/components/parameters/UserID'}]
    post:
      operationId: settleCredits
      tags: [Usage]
      summary: Settle a spend for less
      description: |
        `id` is that of the spend, and `amount` what it came to. The rest goes back, once.
      x-roles: [merchant, operator]
      parameters: [{$ref: '#/components/parameters/User'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MoveCredits'}
            example: {id: task-77, amount: 85}
      responses:
        '200':
          description: The answer.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credits'}}}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/events:
    get:
      operationId: listEvents
      tags: [Events]
      summary: List events
      description: |
        Oldest first. By `order_no` the list is exact. Otherwise it can lag, so a follower reads the last five minutes
        again and drops the ids that it has seen.
      x-roles: [merchant, operator, support]
      parameters:
        - $ref: '#/components/parameters/ByOrder'
        - {name: subscription_no, in: query, description: Only those of this subscription., schema: {type: string, minLength: 1}}
        - {name: type, in: query, description: Only events of this type., schema: {$ref: '#/components/schemas/EventType'}}
        - name: since
          in: query
          description: Only events at or after this RFC 3339 time. The plus of an offset need not be encoded.
          schema: {type: string, minLength: 20}
          example: '2027-01-02T15:04:05+08:00'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page of events.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Event'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/events/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getEvent
      tags: [Events]
      summary: Read an event
      x-roles: [merchant, operator, support]
      responses:
        '200': &event
          description: The event.
          content: {application/json: {schema: {$ref: '#/components/schemas/Event'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/events/{id}/resend:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: resendEvent
      tags: [Events]
      summary: Deliver an event again
      description: It keeps its id, and gets a full set of tries.
      x-roles: [merchant, operator, support]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                endpoint: {type: [string, 'null'], maxLength: 256, description: One endpoint's name. The default is all that now want the event's type.}
                only_if_wanted: {type: [boolean, 'null'], description: Refuse if `endpoint` does not want the event's type. Otherwise a named endpoint gets any event.}
            example: {endpoint: shop}
      responses:
        '200': *event
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/endpoints:
    get:
      operationId: listEndpoints
      tags: [Events]
      summary: List the endpoints, with their health
      description: "`daozhang setup endpoints` adds and changes them."
      x-roles: [operator, support]
      responses:
        '200':
          description: All of the endpoints.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Endpoint'}}
                  next_cursor: {type: [string, 'null'], description: Always null.}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/endpoints/{name}/test:
    parameters: [{name: name, in: path, required: true, description: The endpoint's name., schema: {$ref: '#/components/schemas/Number'}}]
    post:
      operationId: testEndpoint
      tags: [Events]
      summary: Send an endpoint a test event
      description: One signed `endpoint.test` with empty `data`. It is not stored or tried again.
      x-roles: [merchant, operator, support]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses:
        '200':
          description: What the endpoint answered, whether or not it took the event.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [event_id, delivered, attempt]
                properties:
                  event_id: {type: string}
                  delivered: {type: boolean, description: Whether the answer was 2xx.}
                  attempt: {$ref: '#/components/schemas/Attempt'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/cases:
    get:
      operationId: listCases
      tags: [Cases]
      summary: List cases
      description: Newest first. By `order_no` the list is exact; otherwise it can lag by a moment.
      x-roles: [operator, support]
      parameters:
        - {name: status, in: query, description: Only cases with this status., schema: {type: string, enum: [OPEN, RESOLVED, open, resolved]}}
        - $ref: '#/components/parameters/ByOrder'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Cursor'
      responses:
        '200':
          description: A page of cases.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Case'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/cases/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getCase
      tags: [Cases]
      summary: Read a case
      x-roles: [operator, support]
      responses:
        '200': {$ref: '#/components/responses/Case'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/cases/{id}/resolve:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: resolveCase
      tags: [Cases]
      summary: Resolve a case
      description: |
        The same action a second time changes nothing, and another action is a 409, except that `refund` or `withdraw` can follow `dismiss`.
        `accept` first asks the channel about the payment. If the channel says that money has gone back, the answer is 409 `refunded_elsewhere`.
        Alipay says so only of a full refund, so look for a partial one in its console before you accept.
      x-roles: [operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [action]
              properties:
                action:
                  type: string
                  enum: [refund, accept, withdraw, dismiss]
                  description: "`refund` returns the money, `accept` credits it to the unpaid order, `withdraw` gives up a pending refund, and `dismiss` only closes the case."
                note: {type: [string, 'null'], maxLength: 1000, description: "Why, for the audit trail."}
            example: {action: refund, note: The buyer paid twice.}
      responses:
        '200': {$ref: '#/components/responses/Case'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/dead-letters:
    get:
      operationId: listDeadLetters
      tags: [Dead letters]
      summary: List dead letters
      description: Newest first.
      x-roles: [operator, support]
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/Cursor'}]
      responses:
        '200':
          description: A page of dead letters.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/DeadLetter'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/dead-letters/count:
    get:
      operationId: countDeadLetters
      tags: [Dead letters]
      summary: Count dead letters
      description: It can lag the list by a moment.
      x-roles: [operator, support]
      responses:
        '200':
          description: How many there are.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [count], properties: {count: {type: integer, minimum: 0}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/dead-letters/replay:
    post:
      operationId: replayDeadLetters
      tags: [Dead letters]
      summary: Run many dead letters again
      description: Each is replayed and audited as if it were asked for alone, and one that fails stops no other.
      x-roles: [operator]
      requestBody: &deadLetterSelection
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Give `ids` or `all`.
              additionalProperties: false
              properties:
                ids: {type: array, maxItems: 100, items: {type: string}}
                all: {type: boolean, description: "The oldest 100. For the rest, send the answer's `next_cursor` and `until`."}
                until: {type: string, format: date-time, description: Leaves out those that died later. By default it is now.}
                cursor: {type: string}
            example: {all: true}
      responses: &bulkOutcome
        '200':
          description: What came of each.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [done, failed, next_cursor]
                properties:
                  done: {type: array, items: {type: string}}
                  failed:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [id, error]
                      properties:
                        id: {type: string}
                        error: {type: string}
                        unconfirmed: {type: boolean, description: "It was not refused, and may have taken effect."}
                  until: {type: string, format: date-time}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/dead-letters/discard:
    post:
      operationId: discardDeadLetters
      tags: [Dead letters]
      summary: Give up on many dead letters
      description: Work that records or moves money stays, and is listed under `failed`.
      x-roles: [operator]
      requestBody: *deadLetterSelection
      responses: *bulkOutcome

  /v1/dead-letters/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getDeadLetter
      tags: [Dead letters]
      summary: Read a dead letter
      description: Includes the event or the notification that it carries.
      x-roles: [operator, support]
      responses:
        '200': {$ref: '#/components/responses/DeadLetter'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/dead-letters/{id}/replay:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: replayDeadLetter
      tags: [Dead letters]
      summary: Run a dead letter again
      description: It runs under its original id with a full set of tries, and leaves the list, so a repeat is a 404.
      x-roles: [operator]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses: &deadLetterOrConflict
        '200': {$ref: '#/components/responses/DeadLetter'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/dead-letters/{id}/discard:
    parameters: [{$ref: '#/components/parameters/ID'}]
    post:
      operationId: discardDeadLetter
      tags: [Dead letters]
      summary: Give up on a dead letter
      description: Only for a delivery or an unreadable message. Work that records or moves money cannot be given up.
      x-roles: [operator]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses: *deadLetterOrConflict

  /v1/users/{user_id}/erase:
    parameters: [{$ref: '#/components/parameters/UserID'}]
    post:
      operationId: eraseUser
      tags: [Operations]
      summary: Erase a person
      description: |
        Removes the user id, openid, IP address, metadata, free text and raw notifications from the user's orders, their events and
        all other copies in the tables. Amounts, numbers, times and descriptions stay. The user's subscriptions end at once.
        Their credits stay, under a digest of the id. It cannot be undone.
        The work goes on after the answer. A repeat starts another erasure, which does no harm, and so does an unknown user.
      x-roles: [operator]
      parameters: [{$ref: '#/components/parameters/User'}]
      requestBody: {$ref: '#/components/requestBodies/Empty'}
      responses: &erasure
        '200':
          description: The erasure.
          content: {application/json: {schema: {$ref: '#/components/schemas/Erasure'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/erasures/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getErasure
      tags: [Operations]
      summary: See whether an erasure has finished
      x-roles: [operator, support]
      responses: *erasure

  /v1/search:
    get:
      operationId: search
      tags: [Operations]
      summary: Find whatever a number belongs to
      description: Also finds money that no order has claimed. A refund's `out_refund_no` is found once the channel has accepted the refund. A `refund_no` finds up to 100 orders.
      x-roles: [merchant, operator, support]
      parameters:
        - name: q
          in: query
          required: true
          description: A whole `order_no`, `out_trade_no`, `transaction_id`, `refund_no`, `out_refund_no`, `refund_id`, `subscription_no`, invoice `id` or `user_id`. Spaces around it and a bill's backtick are dropped.
          schema: {type: string, minLength: 1}
      responses:
        '200':
          description: What was found, which may be nothing.
          content: {application/json: {schema: {$ref: '#/components/schemas/Found'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/figures:
    get:
      operationId: getFigures
      tags: [Operations]
      summary: A day's takings so far
      description: From daozhang's own books, so it needs no bill. It can lag by a moment.
      x-roles: [operator, support]
      parameters:
        - {name: date, in: query, description: The default is today., schema: {$ref: '#/components/schemas/Date'}}
      responses:
        '200':
          description: The figures.
          content: {application/json: {schema: {$ref: '#/components/schemas/Figures'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/audit:
    get:
      operationId: listAudit
      tags: [Operations]
      summary: List what people did
      description: Newest first. It holds what was tried in the console or with an operator's or support key, and no merchant key's work on orders. A filtered page looks at up to 5,000 entries, so it can be short or empty and still have a `next_cursor`.
      x-roles: [operator, support]
      parameters:
        - {name: actor, in: query, description: A key's name., schema: {type: string}}
        - {name: action, in: query, schema: {type: string}, example: refund.requested}
        - {name: subject, in: query, description: "A subject or one word of it, such as an order's number or a refund's.", schema: {type: string}}
        - {name: outcome, in: query, schema: {type: string, enum: [done, refused, unknown]}}
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/Cursor'}
      responses:
        '200':
          description: A page of entries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/AuditEntry'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/exports:
    post:
      operationId: startExport
      tags: [Operations]
      summary: Make a spreadsheet of a list, a day or a month
      description: |
        A small export is `READY` in the answer. Read a large one until it is `READY` or `FAILED`. Each call makes a new export, and is audited.
        A merchant key can export `orders`, `refunds`, `subscriptions`, `invoices` and `events`. `daozhang download --help` lists the filters of each sheet.
      x-roles: [merchant, operator, support]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [sheet]
              properties:
                sheet: {$ref: '#/components/schemas/Sheet'}
                filters: {type: object, additionalProperties: {type: string}, description: The query parameters of the sheet's list.}
                language: {type: string, enum: [zh, en], description: "`zh` also has words in place of values such as `PAID`. With none, headings are in both."}
            example: {sheet: orders, filters: {status: PAID}, language: zh}
      responses:
        '200': {$ref: '#/components/responses/Export'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/exports/{id}:
    parameters: [{$ref: '#/components/parameters/ID'}]
    get:
      operationId: getExport
      tags: [Operations]
      summary: Read an export, with a new link to its file
      description: It needs a role that could have started the export. After a day the answer is 404.
      x-roles: [merchant, operator, support]
      responses:
        '200': {$ref: '#/components/responses/Export'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/uploads:
    post:
      operationId: uploadBill
      tags: [Reconciliation]
      summary: Upload a bill, or a piece of one
      description: The body is the file's bytes, at most 4 MiB. Cut a larger file anywhere. An upload is kept for a day.
      x-roles: [operator]
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        '200':
          description: The id to list in `file`.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [id]
                properties:
                  id: {type: string}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/reconciliations:
    post:
      operationId: reconcileDay
      tags: [Reconciliation]
      summary: Reconcile a day
      description: |
        Starts a run and answers at once. Read the day until it is `FINISHED` or `FAILED`. If the same run is under way,
        it goes on; a run of another file takes its place. Running a day again opens no second case.
      x-roles: [operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [date]
              properties:
                date: {$ref: '#/components/schemas/Date'}
                channel: {type: [string, 'null'], enum: ['', wechat, alipay, null], description: Whose bill it is. The default is `wechat`.}
                file: {type: [array, 'null'], maxItems: 250, items: {type: string}, description: "The ids of a bill's uploaded pieces, in order. Without it, the bill is downloaded."}
                encoding: {type: [string, 'null'], enum: ['', utf-8, gbk, null], description: The file's encoding. The default is UTF-8.}
                import: {type: [boolean, 'null'], description: "On a day before the account's first in this stack, record trades that were created elsewhere. Each sends `payment.received` or `refund.received`."}
            example: {date: '2027-01-01'}
      responses: &reconciliation
        '200':
          description: The day.
          content: {application/json: {schema: {$ref: '#/components/schemas/Reconciliation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    get:
      operationId: getMonth
      tags: [Reconciliation]
      summary: Add up a month
      description: Counts one channel's days that have a complete report, and names those that do not.
      x-roles: [operator, support]
      parameters:
        - {name: month, in: query, required: true, description: The month in UTC+8., schema: {type: string, pattern: '^\d{4}-\d{2}$'}, example: 2027-01}
        - $ref: '#/components/parameters/Channel'
      responses:
        '200':
          description: The month.
          content: {application/json: {schema: {$ref: '#/components/schemas/Month'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/statements/{month}:
    get:
      operationId: getStatement
      tags: [Reconciliation]
      summary: Follow a month's balance to the bank
      description: Adds up one channel's fund-flow bills, lists the withdrawals, and names the days that are missing.
      x-roles: [operator, support]
      parameters:
        - {name: month, in: path, required: true, description: The month in UTC+8., schema: {type: string, pattern: '^\d{4}-\d{2}$'}, example: 2027-01}
        - $ref: '#/components/parameters/Channel'
      responses:
        '200':
          description: The statement.
          content: {application/json: {schema: {$ref: '#/components/schemas/Statement'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/reconciliations/{date}:
    parameters: [{$ref: '#/components/parameters/Date'}]
    get:
      operationId: getReconciliation
      tags: [Reconciliation]
      summary: Read a day's progress and report
      description: A day for which no run has been started is a 404.
      x-roles: [operator, support]
      parameters: [{$ref: '#/components/parameters/Channel'}]
      responses: *reconciliation

  /v1/reconciliations/{date}/differences:
    parameters: [{$ref: '#/components/parameters/Date'}]
    get:
      operationId: listDifferences
      tags: [Reconciliation]
      summary: List all of a report's differences
      description: The `next_cursor` of `report` or `file_report` also leads here. A cursor ends with its report, when the day is next reconciled.
      x-roles: [operator, support]
      parameters: [{$ref: '#/components/parameters/Channel'}, {$ref: '#/components/parameters/BulkLimit'}, {$ref: '#/components/parameters/Cursor'}]
      responses:
        '200':
          description: A page of differences.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 5000, items: {$ref: '#/components/schemas/Difference'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/reconciliations/{date}/lines:
    parameters: [{$ref: '#/components/parameters/Date'}]
    get:
      operationId: listBillLines
      tags: [Reconciliation]
      summary: List every row of a day's bill
      description: From the run that the month counts, or the last run if none was complete. Rows come in no set order; `line` gives the file's.
      x-roles: [operator, support]
      parameters: [{$ref: '#/components/parameters/Channel'}, {$ref: '#/components/parameters/BulkLimit'}, {$ref: '#/components/parameters/Cursor'}]
      responses:
        '200':
          description: A page of rows.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next_cursor]
                properties:
                  data: {type: array, maxItems: 5000, items: {$ref: '#/components/schemas/BillLine'}}
                  next_cursor: {$ref: '#/components/schemas/NextCursor'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /pay/{token}:
    parameters: [{$ref: '#/components/parameters/Token'}]
    get:
      operationId: showCheckout
      tags: [Checkout]
      summary: The buyer's page
      description: An order's `checkout_url`. Opening it changes nothing. Other query parameters are ignored.
      security: []
      parameters:
        - {name: lang, in: query, description: "`zh` or `en`. It overrides `Accept-Language`, and a cookie remembers it. The default is Chinese.", schema: {type: string}}
      responses:
        '200': {$ref: '#/components/responses/Page'}
        '302': {description: "Inside WeChat, to its sign-in, which returns here."}
        '404': {$ref: '#/components/responses/Page'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX:
          description: A page that asks the buyer to reload, or API Gateway's own answer.
          content:
            text/html: {}
            application/json: {schema: {$ref: '#/components/schemas/GatewayError'}}

  /pay/{token}/status:
    parameters: [{$ref: '#/components/parameters/Token'}]
    get:
      operationId: getCheckoutStatus
      tags: [Checkout]
      summary: What the page should show
      description: An order's `status_url`. While this is polled, the channel is asked about the payment every three seconds, however many callers poll.
      security: []
      parameters:
        - {name: If-None-Match, in: header, description: The `ETag` of an earlier answer., schema: {type: string}}
      responses:
        '200':
          description: The status.
          headers:
            ETag: {required: true, schema: {type: string}}
            Cache-Control: {required: true, schema: {type: string, enum: ['private, max-age=1']}}
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [state]
                properties:
                  state: {$ref: '#/components/schemas/CheckoutState'}
                  final: {$ref: '#/components/schemas/CheckoutFinal'}
                  code: {$ref: '#/components/schemas/CheckoutCode'}
                  channel: {$ref: '#/components/schemas/CheckoutChannel'}
                  choice: {$ref: '#/components/schemas/CheckoutChoice'}
                  started: {$ref: '#/components/schemas/CheckoutStarted'}
                  reference: {$ref: '#/components/schemas/CheckoutReference'}
                  extra_payment: {$ref: '#/components/schemas/CheckoutExtraPayment'}
              example: {state: scan, code: K3QH7XJD2M}
        '304': {description: Nothing has changed.}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /pay/{token}/code:
    parameters: [{$ref: '#/components/parameters/Token'}]
    post:
      operationId: readyCheckoutCode
      tags: [Checkout]
      summary: The QR code or link to pay with
      description: |
        In the state `preparing`, starts or renews the QR code. With `channel`, it starts or reuses the payment that suits
        the caller's `User-Agent` there, and closes the other. It never replaces an App or external payment.
      security: []
      parameters:
        - {name: channel, in: query, description: "The buyer's pick, `wechat` or `alipay`. One that is not on offer is ignored.", schema: {type: string}}
        - {name: device, in: query, description: "`code` asks for a QR code, and `phone` for a link, whatever the `User-Agent`.", schema: {type: string}}
      responses:
        '200':
          description: The status, with what the buyer needs in order to pay.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [state]
                properties:
                  state: {$ref: '#/components/schemas/CheckoutState'}
                  final: {$ref: '#/components/schemas/CheckoutFinal'}
                  code: {$ref: '#/components/schemas/CheckoutCode'}
                  channel: {$ref: '#/components/schemas/CheckoutChannel'}
                  choice: {$ref: '#/components/schemas/CheckoutChoice'}
                  started: {$ref: '#/components/schemas/CheckoutStarted'}
                  reference: {$ref: '#/components/schemas/CheckoutReference'}
                  extra_payment: {$ref: '#/components/schemas/CheckoutExtraPayment'}
                  qr:
                    type: object
                    description: In the state `scan`. An SVG path, to be drawn with a stroke one unit wide.
                    additionalProperties: false
                    required: [size, path]
                    properties:
                      size: {type: integer, description: "The side of the square, with its quiet zone."}
                      path: {type: string, pattern: '^[Mh0-9. ]+$'}
                  link: {type: string, description: It opens WeChat or Alipay.}
                  jsapi: {type: object, description: "Inside WeChat, the parameters of `getBrandWCPayRequest`."}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /notify/wechat:
    post:
      operationId: receiveWechatNotification
      tags: [Notifications]
      summary: WeChat Pay's payment and refund notifications
      description: |
        The signature is the credential. Success is answered only once the news is stored, or for a duplicate.
        A genuine notification of a type that daozhang does not act on is stored and acknowledged.
      security: []
      parameters: &wechatHeaders
        - {name: Wechatpay-Serial, in: header, required: true, description: The public key's id or the certificate's serial., schema: {type: string}}
        - {name: Wechatpay-Signature, in: header, required: true, description: "RSA-SHA256 of the timestamp, nonce and body, in base64.", schema: {type: string}}
        - {name: Wechatpay-Timestamp, in: header, required: true, description: "Unix seconds, within five minutes of now.", schema: {type: string}}
        - {name: Wechatpay-Nonce, in: header, required: true, description: Part of the signed text., schema: {type: string}}
      requestBody: &wechatEnvelope
        description: WeChat Pay's API v3 envelope, with `id`, `event_type` and the encrypted `resource`. Its shape is WeChat Pay's to change.
        content: {application/json: {}}
      responses: &wechatAnswers
        '204': {description: "Stored, now or earlier."}
        4XX: {$ref: '#/components/responses/NotificationRefused'}
        5XX: {$ref: '#/components/responses/NotificationRefused'}

  /notify/wechat/{merchant}:
    parameters: [{$ref: '#/components/parameters/Merchant'}]
    post:
      operationId: receiveMerchantWechatNotification
      tags: [Notifications]
      summary: WeChat Pay's notifications for a further merchant
      description: As `/notify/wechat`, with that merchant's keys.
      security: []
      parameters: *wechatHeaders
      requestBody: *wechatEnvelope
      responses: *wechatAnswers

  /notify/wechat/v2:
    post:
      operationId: receiveWechatV2Notification
      tags: [Notifications]
      summary: WeChat Pay's v2 payment notifications
      description: Off unless the merchant has an `apiv2_key`. The `sign` element, in HMAC-SHA256 or MD5, is the credential.
      security: []
      requestBody: &v2Notification
        description: One flat `<xml>` element.
        content: {text/xml: {}}
      responses: &v2Answers
        '200':
          description: "`return_code` is `SUCCESS`: stored, now or earlier."
          content: {text/xml: {}}
        4XX: &v2Refused
          description: "`return_code` is `FAIL`, so WeChat Pay sends it again."
          content:
            text/xml: {}
            application/json: {schema: {$ref: '#/components/schemas/GatewayError'}}
        5XX: *v2Refused

  /notify/wechat/v2/{merchant}:
    parameters: [{$ref: '#/components/parameters/Merchant'}]
    post:
      operationId: receiveMerchantWechatV2Notification
      tags: [Notifications]
      summary: WeChat Pay's v2 payment notifications for a further merchant
      description: As `/notify/wechat/v2`, with that merchant's key.
      security: []
      requestBody: *v2Notification
      responses: *v2Answers

  /notify/alipay:
    post:
      operationId: receiveAlipayNotification
      tags: [Notifications]
      summary: Alipay's payment and refund notifications
      description: The `sign` field, in RSA2, is the credential. Success is answered only once the news is stored, or for a duplicate.
      security: []
      requestBody: &alipayForm
        description: Alipay's form, in the encoding that its `charset` names. Its fields are Alipay's to change.
        content: {application/x-www-form-urlencoded: {}}
      responses: &alipayAnswers
        '200':
          description: "Stored, now or earlier."
          content: {text/plain: {schema: {type: string, enum: [success]}}}
        4XX: &alipayRefused
          description: Nothing was acknowledged, so Alipay sends it again.
          content:
            text/plain: {schema: {type: string, not: {enum: [success]}}}
            application/json: {schema: {$ref: '#/components/schemas/GatewayError'}}
        5XX: *alipayRefused

  /notify/alipay/{merchant}:
    parameters: [{$ref: '#/components/parameters/Merchant'}]
    post:
      operationId: receiveMerchantAlipayNotification
      tags: [Notifications]
      summary: Alipay's notifications for a further merchant
      description: As `/notify/alipay`, with that merchant's keys.
      security: []
      requestBody: *alipayForm
      responses: *alipayAnswers

webhooks:
  event:
    post:
      operationId: receiveEvent
      security: []
      summary: An event, sent to each endpoint that wants its type
      description: Follows Standard Webhooks. Delivery is at least once and in any order.
      parameters:
        - {name: webhook-id, in: header, required: true, description: The event's id. It is the same on every try., schema: {type: string}}
        - {name: webhook-timestamp, in: header, required: true, description: Unix seconds of this try., schema: {type: integer}}
        - {name: webhook-signature, in: header, required: true, description: "`v1,` and a base64 HMAC-SHA256, for each of the endpoint's secrets.", schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Event'}}}
      responses:
        2XX: {description: Delivered.}
        default: {description: "408, 429 and 5xx are tried again. Any other answer is a dead letter, unless the endpoint asks for all to be retried. A dead letter is tried slowly for three more days, unless the answer was 410."}

components:
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
      description: A key from the stack's `ApiKeysSecret`, with the role `merchant`, `operator` or `support`. Its name goes on the audit trail.

  parameters:
    OrderNo: {name: order_no, in: path, required: true, description: Your number for the order., schema: {$ref: '#/components/schemas/Number'}}
    ID: {name: id, in: path, required: true, description: The `id` from a list or an event., schema: {type: string, maxLength: 256, pattern: '^[A-Za-z0-9_.-]+$'}}
    Token: {name: token, in: path, required: true, description: The end of `checkout_url`., schema: {type: string, pattern: '^[A-Z0-9]{26,64}$'}}
    ByOrder: {name: order_no, in: query, description: Only this order's. An unknown order has none., schema: {type: string, minLength: 1}}
    Limit: {name: limit, in: query, description: The most entries on a page., schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
    BulkLimit: {name: limit, in: query, description: The most entries on a page., schema: {type: integer, minimum: 1, maximum: 5000, default: 50}}
    Date: {name: date, in: path, required: true, description: The day of the bill., schema: {$ref: '#/components/schemas/Date'}}
    Channel: {name: channel, in: query, description: Whose bill. The default is `wechat`., schema: {$ref: '#/components/schemas/Channel'}}
    Merchant: {name: merchant, in: path, required: true, description: The merchant's name in the stack's secrets., schema: {$ref: '#/components/schemas/Merchant'}}
    Cursor: {name: cursor, in: query, allowEmptyValue: true, description: "The previous page's `next_cursor`, with the same filters.", schema: {type: string, maxLength: 700}}

    UserID: {name: user_id, in: path, required: true, description: "Your id for the user, or `-` to give it as `user`. An id that may hold `/`, `?` or `%` must go there, since the gateway takes those for its own in a path, even when they are escaped.", schema: {type: string, minLength: 1, maxLength: 128}}
    User: {name: user, in: query, description: "Your id for the user, if the path has `-`.", schema: {type: string, minLength: 1, maxLength: 128}}
    PlanNo: {name: plan_no, in: path, required: true, description: Your number for the plan., schema: {type: string}}
    SubscriptionNo: {name: subscription_no, in: path, required: true, description: Your number for the subscription., schema: {type: string}}
  requestBodies:
    Empty:
      description: No body, or an object with no fields.
      content: {application/json: {schema: {type: object, additionalProperties: false}}}

  responses:
    Plan:
      description: The plan.
      content: {application/json: {schema: {$ref: '#/components/schemas/Plan'}}}
    Subscription:
      description: The subscription.
      content: {application/json: {schema: {$ref: '#/components/schemas/Subscription'}}}
    Invoice:
      description: The invoice.
      content: {application/json: {schema: {$ref: '#/components/schemas/Invoice'}}}
    Order:
      description: The order as it now stands.
      content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}
    Case:
      description: The case.
      content: {application/json: {schema: {$ref: '#/components/schemas/Case'}}}
    DeadLetter:
      description: The dead letter, as it was before the call.
      content: {application/json: {schema: {$ref: '#/components/schemas/DeadLetter'}}}
    Page:
      description: A page in HTML.
      headers:
        Content-Security-Policy: {required: true, schema: {type: string}}
      content: {text/html: {}}
    Refused:
      description: |
        | status | code | meaning |
        |---|---|---|
        | 400 | `invalid_json` | The body is not one JSON object in UTF-8. |
        | 400 | `invalid_request` | `field` breaks the rule that `message` states. |
        | 400 | `channel_refused` | The channel refused the call; `message` has its words. |
        | 401 | `unauthorized` | No key, an unknown or expired key, or a stack with no keys yet. |
        | 403 | `forbidden` | The key's role may not do this, or its limit on refunds is zero. |
        | 404 | `not_found` | No such object or route. |
        | 413 | `too_large` | The body is over 65536 bytes, or an upload over 4 MiB. |
        | 429 | | API Gateway's throttle, in its own shape. Send the request again. |
      content:
        application/json:
          schema:
            oneOf:
              - $ref: '#/components/schemas/GatewayError'
              - allOf:
                  - $ref: '#/components/schemas/Error'
                  - properties: {error: {properties: {code: {enum: [invalid_json, invalid_request, channel_refused, unauthorized, forbidden, not_found, too_large]}}}}
          example: {error: {code: invalid_request, message: amount must be a whole number of fen from 1 to 10000000000, field: amount, request_id: Kx3fJhQ2SQ0EJbw=}}
    Export:
      description: The export.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [id, sheet, status, started_by, created_at, expires_at, rows]
            properties:
              id: {type: string}
              sheet: {$ref: '#/components/schemas/Sheet'}
              filters: {type: object, additionalProperties: {type: string}}
              language: {type: string, enum: [zh, en]}
              status: {type: string, enum: [RUNNING, READY, FAILED]}
              started_by: {type: string}
              created_at: {type: string, format: date-time}
              expires_at: {type: string, format: date-time}
              rows: {type: integer, description: "Those read so far, without the headings."}
              unreconciled_days: {type: array, items: {$ref: '#/components/schemas/Date'}, description: The days that a month's file leaves out.}
              message: {type: string, description: Why it failed.}
              file_name: {type: string}
              bytes: {type: integer}
              url: {type: string, description: "Once `READY`. It gives the CSV file to anyone for ten minutes. Send no key to it."}
    Conflict:
      description: |
        The request contradicts what has already happened, and changed nothing.

        | code | meaning |
        |---|---|
        | `order_no_in_use`, `refund_no_in_use` | The number was used with another value of `field`. |
        | `order_mismatch` | The payment's `amount` or `user_id` is not the order's. |
        | `order_paid`, `order_closed`, `order_not_paid` | The order's status does not allow this. |
        | `trade_in_use` | The `out_trade_no` is registered already, elsewhere or otherwise, or is kept for a trade that the stack creates. |
        | `refund_exceeds_payment` | The amount is more than `amount_refundable`. |
        | `refund_limit_reached` | The amount is more than is left today of the key's daily limit on refunds. |
        | `too_many_payments`, `too_many_refunds` | The order has reached a limit. |
        | `already_fulfilled` | It was fulfilled with another `reference`. |
        | `case_resolved`, `action_not_possible` | The case was resolved otherwise, or cannot be resolved that way. |
        | `refunded_elsewhere` | The channel says that some of this payment has gone back. `message` names the case to look at, if that is still open. |
        | `plan_no_in_use`, `subscription_no_in_use` | The number was used with other terms. |
        | `subscription_not_active` | The subscription's status does not allow this. |
        | `invoice_paid`, `invoice_void`, `invoice_not_paid` | The invoice's status does not allow this. |
        | `invoice_too_large` | The invoice is for more than one order can take. |
        | `insufficient_credits` | The balance is less than the spend. |
        | `credits_spent` | The refund would take back more credits than the user has left. |
        | `id_in_use` | The `id` was used with another value of `field`. |
        | `charge_in_progress` | A charge to the buyer's mandate is with the channel. Wait for its result. |
        | `no_endpoint` | No endpoint would get the event. |
        | `not_replayable`, `not_discardable` | That cannot be done with this dead letter. |
        | `report_replaced` | The day was reconciled again while its list was being read. Start again. |
        | `list_incomplete` | What an earlier release stored is still being added to the list, so it cannot be exported yet. |
      content:
        application/json:
          schema:
            allOf:
              - $ref: '#/components/schemas/Error'
              - properties:
                  error:
                    properties:
                      code:
                        enum: [order_no_in_use, refund_no_in_use, order_mismatch, order_paid, order_closed, order_not_paid, trade_in_use,
                               refund_exceeds_payment, refund_limit_reached, too_many_payments, too_many_refunds, already_fulfilled, case_resolved,
                               action_not_possible, not_replayable, not_discardable, report_replaced, list_incomplete, no_endpoint, refunded_elsewhere,
                               plan_no_in_use, subscription_no_in_use, subscription_not_active, invoice_paid, invoice_void, invoice_not_paid,
                               invoice_too_large, charge_in_progress, insufficient_credits, credits_spent, id_in_use]
          example: {error: {code: order_no_in_use, message: order A1001 already exists with another amount, field: amount, request_id: Kx3fJhQ2SQ0EJbw=}}
    Failed:
      description: |
        The request may or may not have taken effect. Send it again, after `Retry-After` if that is given.

        | status | code | meaning |
        |---|---|---|
        | 500 | `internal_error` | Something failed; the log has it under `request_id`. |
        | 503 | `channel_unavailable` | The channel is slow or down. |
        | 503 | `busy` | Too many requests are changing one thing at once, or the channel's answer is stored and not yet applied. |
        | 503 | `not_configured` | One of the stack's secrets is empty or invalid. |
      headers:
        Retry-After: {description: Seconds to wait., schema: {type: integer, minimum: 1}}
      content:
        application/json:
          schema:
            oneOf:
              - $ref: '#/components/schemas/GatewayError'
              - allOf:
                  - $ref: '#/components/schemas/Error'
                  - properties: {error: {properties: {code: {enum: [internal_error, channel_unavailable, busy, not_configured]}}}}
    NotificationRefused:
      description: Nothing was acknowledged, so WeChat Pay sends it again. 401 is a bad signature or a stale time; 5xx is a failure to decrypt or store.
      content:
        application/json:
          schema:
            oneOf:
              - $ref: '#/components/schemas/GatewayError'
              - type: object
                additionalProperties: false
                required: [code, message]
                properties:
                  code: {type: string, enum: [FAIL]}
                  message: {type: string}

  schemas:
    Number: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$', description: "A number of your own, in letters, digits, `_` and `-`.", example: A1001}
    Amount: {type: integer, format: int64, minimum: 1, maximum: 10000000000, description: Fen. 1999 is ¥19.99., example: 1999}
    Fen: {type: integer, format: int64, minimum: 0, description: Fen.}
    Time: {type: string, format: date-time}
    Sheet: {type: string, enum: [orders, refunds, subscriptions, invoices, events, cases, dead-letters, audit, transactions, differences, bill, month, statement]}
    Date: {type: string, pattern: '^\d{4}-\d{2}-\d{2}$', description: A day in UTC+8., example: '2027-01-01'}
    NextCursor: {type: [string, 'null'], minLength: 1, description: Null on the last page. An earlier page may be short or empty.}
    Actor: {type: string, minLength: 1, description: "An API key's name, or `daozhang:channel`, `daozhang:system`, `daozhang:policy` or `daozhang:buyer`."}
    Merchant: {type: string, pattern: '^[a-z0-9-]{1,32}$', description: "A merchant's name. The first merchant of a stack is `default`.", example: default}
    Channel: {type: string, enum: [wechat, alipay]}
    Method:
      type: string
      description: Only a subscription's renewal makes a payment by mandate.
      enum: [wechat.native, wechat.jsapi, wechat.h5, wechat.app, wechat.external, wechat.mandate,
             alipay.qr, alipay.page, alipay.wap, alipay.app, alipay.external, alipay.mandate]

    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error:
          type: object
          additionalProperties: false
          required: [code, message, request_id]
          properties:
            code: {type: string, description: For programs. Each response lists its codes.}
            message: {type: string, minLength: 1, description: For people. Its wording may change.}
            field: {type: string, description: "The field or parameter at fault. Those inside `payment` and `channel_options` are named without a prefix."}
            request_id: {type: string, minLength: 1, description: Also in the `X-Request-Id` header and on the request's log lines.}
    GatewayError:
      type: object
      description: API Gateway's own answer, when the request never reached daozhang or daozhang gave none.
      additionalProperties: false
      required: [message]
      properties:
        message: {type: string}

    CreateOrder:
      type: object
      additionalProperties: false
      required: [order_no, amount, description]
      properties:
        order_no: {$ref: '#/components/schemas/Number'}
        amount: {$ref: '#/components/schemas/Amount'}
        description: {type: string, minLength: 1, maxLength: 1000, description: "Shown to the buyer. The order keeps it whole; WeChat Pay gets the first 127 bytes, without emoji."}
        expires_in: {type: [integer, 'null'], minimum: 1, maximum: 1296000, description: Seconds in which to pay. The default is 900. Required for an `.external` method.}
        credits: {type: integer, format: int64, minimum: 1, maximum: 1000000000000, description: Granted to `user_id` when the order is paid.}
        user_id: {type: [string, 'null'], maxLength: 128, description: "Your id for the buyer, by which orders can be listed."}
        metadata:
          type: [object, 'null']
          additionalProperties: true
          description: Your own JSON, returned on the order and in its events with sorted keys. Nested at most 10 deep, and at most 8192 bytes without spacing, in which each <, > and & counts as six.
        return_url: {type: [string, 'null'], maxLength: 2000, description: An http or https URL to which the buyer's page leads back. Arriving there is no proof of payment.}
        channel_options: {oneOf: [{$ref: '#/components/schemas/ChannelOptions'}, {type: 'null'}]}
        payment: {oneOf: [{$ref: '#/components/schemas/StartPayment'}, {type: 'null'}]}
    ChannelOptions:
      type: object
      description: |
        Fields for every trade that daozhang creates for the order, in the channel's own names and units. Each channel's take at most
        4096 bytes of JSON, in which each <, > and & counts as six. Lengths count bytes of UTF-8. Text has no control or 4-byte character.
        An order returns what it was given, without empty fields or defaults.
      additionalProperties: false
      properties:
        wechat:
          type: [object, 'null']
          additionalProperties: false
          properties:
            attach: {type: [string, 'null'], maxLength: 128, description: Shown in WeChat Pay's bill. The default is `order_no`.}
            goods_tag: {type: [string, 'null'], maxLength: 32, description: The tag that a coupon asks for.}
            support_fapiao: {type: [boolean, 'null'], description: "Offers the buyer an e-fapiao, if you have enabled those at WeChat Pay."}
            detail:
              type: [object, 'null']
              additionalProperties: false
              properties:
                cost_price: {type: [integer, 'null'], format: int64, minimum: 0, maximum: 10000000000, description: The whole receipt in fen.}
                invoice_id: {type: [string, 'null'], maxLength: 32}
                goods_detail:
                  type: [array, 'null']
                  items:
                    type: object
                    additionalProperties: false
                    required: [merchant_goods_id, quantity, unit_price]
                    properties:
                      merchant_goods_id: {type: string, pattern: '^[A-Za-z0-9_-]{1,32}$'}
                      wechatpay_goods_id: {type: [string, 'null'], maxLength: 32}
                      goods_name: {type: [string, 'null'], maxLength: 256}
                      quantity: {type: integer, minimum: 1, maximum: 2147483647}
                      unit_price: {type: integer, format: int64, minimum: 0, maximum: 10000000000, description: Fen.}
        alipay:
          type: [object, 'null']
          additionalProperties: false
          properties:
            passback_params: {type: [string, 'null'], maxLength: 512, description: "URL-encoded by you. The default is `order_no`, which Alipay also always gets as `body`."}
            goods_detail:
              type: [array, 'null']
              items:
                type: object
                additionalProperties: false
                required: [goods_id, goods_name, quantity, price]
                properties:
                  goods_id: {type: string, minLength: 1, maxLength: 32}
                  alipay_goods_id: {type: [string, 'null'], maxLength: 32}
                  goods_name: {type: string, minLength: 1, maxLength: 256}
                  quantity: {type: integer, minimum: 1, maximum: 2147483647}
                  price:
                    description: Yuan, not fen, with at most two decimals. It is returned as a string with two.
                    oneOf: [{type: string}, {type: number, minimum: 0}]
                  goods_category: {type: [string, 'null'], maxLength: 24}
                  categories_tree: {type: [string, 'null'], maxLength: 128}
                  body: {type: [string, 'null'], maxLength: 1000}
                  show_url: {type: [string, 'null'], maxLength: 400}
    StartPayment:
      type: object
      additionalProperties: false
      required: [method]
      properties:
        method: {$ref: '#/components/schemas/Method'}
        appid: {type: [string, 'null'], description: One of the merchant's appids. The default is the first.}
        openid: {type: [string, 'null'], pattern: '^[A-Za-z0-9_-]{0,128}$', description: "Required by `wechat.jsapi`, and for it alone: the buyer's openid under the appid."}
        client_ip: {type: [string, 'null'], description: "Required by `wechat.h5`, and for it alone: the buyer's IPv4 or IPv6 address."}
        out_trade_no: {type: [string, 'null'], pattern: '^([A-Za-z0-9_*|-]{6,32}|[A-Za-z0-9_]{1,64})?$', description: "Required by the `.external` methods, and for them alone: the trade that you created. WeChat Pay allows 6 to 32 characters, and Alipay up to 64 letters, digits and `_`."}
        imported: {type: [boolean, 'null'], description: "With an `.external` method, records an old, paid trade without `order.paid`."}
        amount: {type: [integer, 'null'], format: int64, description: "If given, it must be the order's."}
        user_id: {type: [string, 'null'], description: "If given, it must be the order's."}

    Order:
      type: object
      additionalProperties: false
      required: [order_no, status, amount, amount_refunded, amount_refundable, currency, version, description, metadata,
                 created_at, expires_at, paid_at, fulfilled_at, checkout_url, payments, refunds]
      properties:
        order_no: {$ref: '#/components/schemas/Number'}
        status: {type: string, enum: [WAIT_PAY, PAID, CLOSED, REFUNDED], description: "`REFUNDED` means in full. Only accepting a case turns `CLOSED` into `PAID`."}
        amount: {$ref: '#/components/schemas/Amount'}
        amount_refunded: {type: integer, format: int64, minimum: 0, description: What has gone back from the credited payment.}
        amount_refundable: {type: integer, format: int64, minimum: 0, description: What is neither refunded nor reserved by an unfinished refund.}
        currency: {type: string, enum: [CNY]}
        version: {type: integer, minimum: 1, description: "Rises with each change, so it tells an old copy from a new one."}
        description: {type: string}
        user_id: {type: string}
        metadata: {type: object, additionalProperties: true}
        return_url: {type: string}
        channel_options: {$ref: '#/components/schemas/ChannelOptions'}
        created_at: {$ref: '#/components/schemas/Time'}
        expires_at: {$ref: '#/components/schemas/Time'}
        paid_at: {type: [string, 'null'], format: date-time, description: The channel's time of the credited payment.}
        erased_at: {type: string, format: date-time, description: When the buyer's personal data was removed.}
        closed_at: {$ref: '#/components/schemas/Time'}
        close_reason: {type: string, enum: [expired, cancelled, declined], description: Only a charge to a mandate is declined.}
        credits: {type: integer, format: int64, description: What paying it grants.}
        invoice_id: {type: string, description: The invoice that the order pays. Such an order sends no `order.*` event.}
        fulfilled_at: {type: [string, 'null'], format: date-time}
        fulfillment_reference: {type: string}
        fulfilled_unpaid: {type: boolean, description: "The goods were granted, and no payment has paid the order."}
        checkout_url: {type: string, pattern: '^https?://', description: The buyer's page. Anyone who has it can see the amount and description.}
        status_url: {type: string, pattern: '^https?://.*/status$', description: "Answers the order's `state`, with no key. It is absent only from an event that release 0.1 recorded."}
        payments: {type: array, description: Oldest first., items: {$ref: '#/components/schemas/Payment'}}
        refunds: {type: array, description: "Oldest first, of all the payments.", items: {$ref: '#/components/schemas/Refund'}}
      example:
        order_no: A1001
        status: WAIT_PAY
        amount: 1999
        amount_refunded: 0
        amount_refundable: 0
        currency: CNY
        version: 2
        description: 龙井茶 250g
        metadata: {}
        created_at: '2027-01-02T07:04:05Z'
        expires_at: '2027-01-02T07:19:05Z'
        paid_at: null
        fulfilled_at: null
        checkout_url: https://pay.example.com/pay/TQ5JZ3M7XK2WBN6RHD4YFCVA7L
        status_url: https://pay.example.com/pay/TQ5JZ3M7XK2WBN6RHD4YFCVA7L/status
        payments:
          - {out_trade_no: DZ4KQ7MAH3XJ5WBN2RTD6YFCVP7L01, method: wechat.native, status: WAITING_USER_PAY, channel_state: NOTPAY, biz_state: PENDING,
             created_at: '2027-01-02T07:04:05Z', code_url: 'weixin://wxpay/bizpayurl?pr=p4lpSuKzz', handle_expires_at: '2027-01-02T08:59:05Z'}
        refunds: []
    Payment:
      type: object
      description: One attempt to pay an order. `code_url`, `h5_url` or `client_params` holds its pay parameters.
      additionalProperties: false
      required: [out_trade_no, method, status, channel_state, biz_state, created_at]
      properties:
        out_trade_no: {type: string, minLength: 1}
        method: {$ref: '#/components/schemas/Method'}
        status: {type: string, enum: [INIT, WAITING_USER_PAY, PAYING, PAY_SUCCESS, PAY_FAILED, CLOSED, REFUND_PROCESSING, REFUNDED]}
        channel_state: {type: string, description: "WeChat Pay's last `trade_state` or Alipay's last `trade_status`, or empty if it has given none."}
        biz_state: {type: string, enum: [PENDING, PROCESSED, FAILED], description: "No money yet, money credited to the order, or money that could not be."}
        appid: {type: string}
        created_at: {$ref: '#/components/schemas/Time'}
        closing: {type: boolean, description: "The trade is being closed, and the channel has yet to confirm it."}
        failure: {type: string, description: Why the payment failed or was not credited.}
        transaction_id: {type: string}
        amount: {type: integer, format: int64, description: "The trade's total, once paid."}
        currency: {type: string, description: That of `amount` and `payer_amount`. Only `CNY` is credited.}
        payer_amount: {type: integer, format: int64, description: What the buyer paid after coupons.}
        refunded_elsewhere: {type: boolean, description: "The channel says that some or all of it has gone back, in a refund that is not in `refunds`."}
        openid: {type: string}
        attach: {type: string, description: "Once paid, the trade's `attach` or `passback_params`."}
        paid_at: {$ref: '#/components/schemas/Time'}
        code_url: {type: string, description: "For `wechat.native` and `alipay.qr`: the text of the QR code."}
        h5_url: {type: string, description: "For `wechat.h5`, `alipay.page` and `alipay.wap`: where to send the buyer's browser."}
        client_params: {description: "Signed, and ready to pass to the channel's client library. Its fields depend on `method`."}
        handle_expires_at: {type: string, format: date-time, description: "After this, start the payment again to get new pay parameters."}
      oneOf:
        - {type: object, required: [method], properties: {method: {type: string, enum: [wechat.jsapi]}, client_params: {$ref: '#/components/schemas/JSAPIParams'}}}
        - {type: object, required: [method], properties: {method: {type: string, enum: [wechat.app]}, client_params: {$ref: '#/components/schemas/AppParams'}}}
        - {type: object, required: [method], properties: {method: {type: string, enum: [alipay.app]}, client_params: {$ref: '#/components/schemas/AlipayAppParams'}}}
        - type: object
          required: [method]
          properties:
            method: {type: string, enum: [wechat.native, wechat.h5, wechat.external, wechat.mandate, alipay.qr, alipay.page, alipay.wap, alipay.external, alipay.mandate]}
            client_params: {not: {}}
    JSAPIParams:
      type: object
      additionalProperties: false
      required: [appId, timeStamp, nonceStr, package, signType, paySign]
      properties: {appId: {type: string}, timeStamp: {type: string}, nonceStr: {type: string}, package: {type: string}, signType: {type: string, enum: [RSA]}, paySign: {type: string}}
    AppParams:
      type: object
      additionalProperties: false
      required: [appId, partnerId, prepayId, package, nonceStr, timeStamp, sign]
      properties: {appId: {type: string}, partnerId: {type: string}, prepayId: {type: string}, package: {type: string}, nonceStr: {type: string}, timeStamp: {type: string}, sign: {type: string}}
    AlipayAppParams:
      type: object
      additionalProperties: false
      required: [order_string]
      properties: {order_string: {type: string}}
    Refund:
      type: object
      additionalProperties: false
      required: [out_refund_no, out_trade_no, transaction_id, amount, status, origin]
      properties:
        order_no: {type: string, description: Only in the list of refunds.}
        refund_no: {type: string, description: "Yours, a case's id, or `channel.` and the `out_refund_no` of a refund made elsewhere. It is unique within its order, and absent where there is none."}
        out_refund_no: {type: string, description: The number that the channel knows the refund by.}
        out_trade_no: {type: string}
        transaction_id: {type: string}
        refund_id: {type: string, description: "The channel's id, once it has accepted the refund."}
        amount: {$ref: '#/components/schemas/Fen'}
        status: {type: string, enum: [PENDING, PROCESSING, SUCCESS, CLOSED, ABNORMAL], description: Every status but `CLOSED` holds its amount back from further refunds.}
        currency: {type: string, description: That of the payment. Absent while that is not known.}
        withdrawn: {type: boolean, description: "It is no longer sent, and becomes `CLOSED` once it is certain that the channel does not have it."}
        channel: {description: Only in `refund.received`., allOf: [{$ref: '#/components/schemas/Channel'}]}
        origin: {type: string, enum: [api, case, channel], description: "`channel` is a refund made elsewhere, such as in the channel's console."}
        reason: {type: string}
        failure: {type: string, description: Why it failed or is held up.}
        created_at: {$ref: '#/components/schemas/Time'}
        succeeded_at: {$ref: '#/components/schemas/Time'}
        total: {type: integer, format: int64, description: The trade's total. Only in `refund.received`.}
        mchid: {type: string, description: Only in `refund.received`.}
    CreatePlan:
      type: object
      additionalProperties: false
      required: [plan_no, name, amount, interval]
      properties:
        plan_no: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$'}
        name: {type: string, minLength: 1, maxLength: 100, description: The buyer sees it.}
        amount: {type: integer, format: int64, minimum: 0, maximum: 10000000000, description: Fen for each period.}
        interval: {type: string, enum: [day, month, year]}
        interval_count: {type: integer, minimum: 1, description: The default is 1. A period is at most three years.}
        trial_days: {type: integer, minimum: 0, maximum: 365}
        grace_days: {type: integer, minimum: 0, maximum: 60, description: How long an invoice may be overdue before the subscription ends. The default is 7.}
        meters: {type: array, maxItems: 20, items: {$ref: '#/components/schemas/Meter'}}
        mandate_template: {type: string, description: "WeChat Pay's `plan_id` for this plan's mandates, if it is not the account's usual one."}
    Plan:
      type: object
      additionalProperties: false
      required: [plan_no, name, amount, interval, interval_count, trial_days, grace_days, created_at]
      properties:
        plan_no: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$'}
        name: {type: string, minLength: 1, maxLength: 100, description: The buyer sees it.}
        amount: {type: integer, format: int64, minimum: 0, maximum: 10000000000, description: Fen for each period.}
        interval: {type: string, enum: [day, month, year]}
        interval_count: {type: integer, minimum: 1, description: The default is 1. A period is at most three years.}
        trial_days: {type: integer, minimum: 0, maximum: 365}
        grace_days: {type: integer, minimum: 0, maximum: 60, description: How long an invoice may be overdue before the subscription ends. The default is 7.}
        meters: {type: array, maxItems: 20, items: {$ref: '#/components/schemas/Meter'}}
        mandate_template: {type: string, description: "WeChat Pay's `plan_id` for this plan's mandates, if it is not the account's usual one."}
        created_at: {$ref: '#/components/schemas/Time'}
    Renewal: {type: string, enum: [link, wechat.mandate, alipay.mandate]}
    CreateSubscription:
      type: object
      additionalProperties: false
      required: [subscription_no, plan_no, user_id]
      properties:
        subscription_no: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$'}
        plan_no: {type: string}
        user_id: {type: string, minLength: 1, maxLength: 128}
        renewal: {$ref: '#/components/schemas/Renewal'}
        metadata: {type: [object, 'null'], additionalProperties: true, description: "Your own JSON, of at most 8,192 bytes."}
        return_url: {type: string, description: Where the buyer goes after paying an invoice.}
    Subscription:
      type: object
      additionalProperties: false
      required: [subscription_no, plan_no, user_id, status, version, created_at, current_period_start, current_period_end, paid_through,
                 covered_through, cancel_at_period_end, open_invoices, renewal, manage_url, metadata]
      properties:
        subscription_no: {type: string}
        plan_no: {type: string}
        user_id: {type: string, description: Empty once the buyer has been erased.}
        status: {type: string, enum: [INCOMPLETE, TRIALING, ACTIVE, PAST_DUE, PAUSED, CANCELED]}
        version: {type: integer, minimum: 1, description: "It grows with each change, so an older event can be told from a newer."}
        created_at: {$ref: '#/components/schemas/Time'}
        current_period_start: {type: [string, 'null'], format: date-time, description: "Null until the first payment or the trial."}
        current_period_end: {type: [string, 'null'], format: date-time, description: "The first moment after the period."}
        paid_through: {type: [string, 'null'], format: date-time, description: "The end of the last period that was paid for."}
        covered_through: {type: [string, 'null'], format: date-time, description: "The same, also counting a trial and a period whose invoice was voided by an operator."}
        cancel_at_period_end: {type: boolean, description: It ends at `covered_through`.}
        cancel_reason: {type: string, enum: [merchant, buyer, unpaid]}
        ended_at: {$ref: '#/components/schemas/Time'}
        next:
          type: object
          description: The first period that is not paid for, while the subscription renews.
          additionalProperties: false
          required: [plan_no, amount, period_start]
          properties: {plan_no: {type: string}, amount: {$ref: '#/components/schemas/Fen'}, period_start: {$ref: '#/components/schemas/Time'}}
        open_invoices:
          type: array
          description: Oldest first.
          items: {type: object, additionalProperties: false, required: [id, amount, pay_url], properties: {id: {type: string}, amount: {$ref: '#/components/schemas/Fen'}, pay_url: {type: string}}}
        renewal: {$ref: '#/components/schemas/Renewal'}
        renewal_note: {type: string, description: Why it renews by link although a mandate was asked for.}
        mandate:
          type: object
          additionalProperties: false
          required: [code, status]
          properties:
            code: {type: string}
            status: {type: string, enum: [PENDING, ACTIVE, ENDED]}
            ending: {type: boolean, description: "It is not charged again, and the channel has yet to confirm its end."}
            signed_at: {$ref: '#/components/schemas/Time'}
            sign_url: {type: string, description: "Where the buyer signs, while they can. Keep it as secret as `manage_url`."}
        manage_url: {type: string, description: "The buyer's page. Whoever has it can cancel, so give it to the buyer alone. For a support key its token is `hidden`."}
        metadata: {type: object, additionalProperties: true}
        return_url: {type: string}
    Invoice:
      type: object
      additionalProperties: false
      required: [id, subscription_no, kind, status, amount, amount_refunded, period_start, period_end, lines, pay_url, created_at, due_at, fulfilled_at]
      properties:
        id: {type: string, example: inv_H3XJ5WBN2RTD6YFCVP7L_2}
        subscription_no: {type: string}
        kind: {type: string, enum: [plan, usage, upgrade]}
        status: {type: string, enum: [OPEN, PAID, VOID]}
        amount: {$ref: '#/components/schemas/Fen'}
        amount_refunded: {$ref: '#/components/schemas/Fen'}
        period_start: {type: string, format: date-time, description: "A first invoice's period moves when it is paid, to begin with the payment."}
        period_end: {$ref: '#/components/schemas/Time'}
        lines:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [description, amount]
            properties:
              description: {type: string}
              amount: {$ref: '#/components/schemas/Fen'}
              meter: {type: string}
              quantity: {type: integer, format: int64}
        pay_url: {type: string, description: It works for as long as the invoice is open.}
        order_no: {type: string, description: "The order that paid it, or else the one that is collecting it."}
        charging: {type: boolean, description: "A charge is with the channel, so there is no other way to pay for now."}
        charge_failure: {type: string, description: Why the last charge failed.}
        created_at: {$ref: '#/components/schemas/Time'}
        due_at: {$ref: '#/components/schemas/Time'}
        lapses_at: {type: string, format: date-time, description: "When leaving it open ends the subscription, or undoes the upgrade. Unpaid usage ends it no sooner than `paid_through`."}
        paid_at: {$ref: '#/components/schemas/Time'}
        voided_at: {$ref: '#/components/schemas/Time'}
        fulfilled_at: {type: [string, 'null'], format: date-time, description: "When you confirmed that it was granted."}
    SubscriptionFigures:
      type: object
      additionalProperties: false
      required: [by_status, monthly_recurring_revenue]
      properties:
        by_status: {type: object, additionalProperties: {type: integer}, example: {ACTIVE: 120, PAST_DUE: 3}}
        monthly_recurring_revenue: {type: integer, format: int64, description: Fen that the plans of active and past-due subscriptions bring in a month.}
    Meter:
      type: object
      additionalProperties: false
      required: [meter, tiers]
      properties:
        meter: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$'}
        tiers:
          type: array
          description: Each prices the units above the one before it.
          minItems: 1
          maxItems: 10
          items:
            type: object
            additionalProperties: false
            required: [per]
            properties:
              up_to: {type: [integer, 'null'], format: int64, description: Null in the last tier.}
              amount: {type: integer, format: int64, minimum: 0, description: Fen for `per` units.}
              per: {type: integer, format: int64, minimum: 1}
    UsageEvent:
      type: object
      additionalProperties: false
      required: [id, subscription_no, meter, quantity]
      properties:
        id: {type: string, minLength: 1, maxLength: 128, description: "Your own, unique among all of your events."}
        subscription_no: {type: string}
        meter: {type: string}
        quantity: {type: integer, format: int64, minimum: 0, maximum: 1000000000000}
        at: {type: string, format: date-time, description: "From 35 days ago to 5 minutes from now. The default is its arrival."}
        reference: {type: string, maxLength: 200, description: The task or model request that caused it.}
    UsageReceipt:
      type: object
      additionalProperties: false
      required: [accepted, duplicates, rejected]
      properties:
        accepted: {type: integer}
        duplicates: {type: integer}
        rejected:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, index, code, message]
            properties:
              id: {type: string}
              index: {type: integer, description: "Its position in the batch, from 0."}
              code: {type: string, enum: [invalid_request, invalid_json, unknown_subscription, unknown_meter, time_out_of_range, subscription_ended, id_in_use]}
              field: {type: string}
              message: {type: string}
    Usage:
      type: object
      additionalProperties: false
      required: [data]
      properties:
        data:
          type: array
          items: {type: object, additionalProperties: false, required: [meter, quantity, amount], properties: {meter: {type: string}, quantity: {type: integer, format: int64}, amount: {$ref: '#/components/schemas/Fen'}}}
        counted_through: {type: string, format: date-time, description: "Given if over 100,000 events are not added up yet. The figures then stop here."}
    MoveCredits:
      type: object
      additionalProperties: false
      required: [id, amount]
      properties:
        id: {type: string, minLength: 1, maxLength: 128, description: "Your own, unique among this user's grants, or among their spends."}
        amount: {type: integer, format: int64, minimum: 0, maximum: 1000000000000, description: Only a settlement may be 0.}
        reference: {type: string, maxLength: 200, description: The task behind a grant or a spend.}
    Credits:
      type: object
      additionalProperties: false
      required: [user_id, balance]
      properties:
        user_id: {type: string}
        balance: {type: integer, format: int64, minimum: 0}
        entry: {$ref: '#/components/schemas/CreditEntry'}
    CreditEntry:
      type: object
      additionalProperties: false
      required: [id, kind, amount, balance, actor, at]
      properties:
        id: {type: string}
        kind: {type: string, enum: [grant, spend, settle, top_up, refund, refund_failed]}
        amount: {type: integer, format: int64, description: Negative for what is taken.}
        balance: {type: integer, format: int64, description: What this entry left.}
        reference: {type: string}
        order_no: {type: string}
        actor: {type: string}
        at: {$ref: '#/components/schemas/Time'}
    HistoryEntry:
      type: object
      additionalProperties: false
      required: [version, at, action, actor, events]
      properties:
        version: {type: integer, minimum: 1, description: The order's version after the change.}
        at: {$ref: '#/components/schemas/Time'}
        action: {type: string, minLength: 1, example: refund.requested}
        actor: {$ref: '#/components/schemas/Actor'}
        source: {type: string, enum: [notification, query, reconciliation], description: How news from the channel arrived. The last is a query that a bill prompted.}
        out_trade_no: {type: string, description: "The payment that the change is about, or that its refund belongs to. Like the next four, it is left out unless it is known."}
        refund_no: {type: string, description: The refund that the change is about.}
        amount: {$ref: '#/components/schemas/Fen'}
        currency: {type: string, description: That of `amount`.}
        refund_status: {type: string, enum: [PENDING, PROCESSING, SUCCESS, CLOSED, ABNORMAL], description: What this change said of the refund.}
        request_id: {type: string}
        events:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, type]
            properties:
              id: {type: string}
              type: {$ref: '#/components/schemas/EventType'}

    EventType:
      type: string
      enum: [order.paid, order.closed, refund.succeeded, refund.failed, payment.received, refund.received, case.opened, case.resolved, reconciliation.finished,
             subscription.activated, subscription.renewal_upcoming, subscription.past_due, subscription.paused, subscription.resumed, subscription.changed, subscription.canceled,
             invoice.opened, invoice.paid, invoice.payment_failed, invoice.voided]
    Event:
      type: object
      description: The body of a webhook, and an entry of the event list.
      additionalProperties: false
      required: [id, type, timestamp, merchant, data]
      properties:
        id: {type: string, pattern: '^evt_[A-Za-z0-9_]+$', example: evt_H3XJ5WBN2RTD6YFCVP7L_3_0}
        type: {type: string}
        timestamp: {$ref: '#/components/schemas/Time'}
        merchant: {$ref: '#/components/schemas/Merchant'}
        data: {description: "What the event is about, as its change left it. Its fields depend on `type`."}
      oneOf:
        - $ref: '#/components/schemas/OrderEvent'
        - $ref: '#/components/schemas/RefundEvent'
        - $ref: '#/components/schemas/InvoiceEvent'
        - $ref: '#/components/schemas/SubscriptionEvent'
        - $ref: '#/components/schemas/CaseEvent'
        - $ref: '#/components/schemas/UnclaimedPaymentEvent'
        - $ref: '#/components/schemas/UnclaimedRefundEvent'
        - $ref: '#/components/schemas/ReconciliationEvent'
        - $ref: '#/components/schemas/TestEvent'
    OrderEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [order.paid, order.closed]}
        data:
          type: object
          additionalProperties: false
          required: [order]
          properties:
            order: {$ref: '#/components/schemas/Order'}
    RefundEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [refund.succeeded, refund.failed]}
        data:
          type: object
          additionalProperties: false
          required: [order, refund]
          properties:
            order: {$ref: '#/components/schemas/Order'}
            refund: {$ref: '#/components/schemas/Refund'}
            subscription: {$ref: '#/components/schemas/Subscription'}
            invoice: {$ref: '#/components/schemas/Invoice'}
    InvoiceEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [invoice.opened, invoice.paid, invoice.payment_failed, invoice.voided, subscription.renewal_upcoming, subscription.past_due]}
        data:
          type: object
          additionalProperties: false
          required: [subscription, invoice]
          properties:
            subscription: {$ref: '#/components/schemas/Subscription'}
            invoice: {$ref: '#/components/schemas/Invoice'}
    SubscriptionEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [subscription.activated, subscription.paused, subscription.resumed, subscription.changed, subscription.canceled]}
        data:
          type: object
          additionalProperties: false
          required: [subscription]
          properties:
            subscription: {$ref: '#/components/schemas/Subscription'}
            invoice: {$ref: '#/components/schemas/Invoice'}
    CaseEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [case.opened, case.resolved]}
        data:
          type: object
          additionalProperties: false
          required: [case]
          properties:
            case: {$ref: '#/components/schemas/Case'}
            order: {$ref: '#/components/schemas/Order'}
            subscription: {$ref: '#/components/schemas/Subscription'}
            invoice: {$ref: '#/components/schemas/Invoice'}
    UnclaimedPaymentEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [payment.received]}
        data:
          type: object
          additionalProperties: false
          required: [payment]
          properties:
            payment: {$ref: '#/components/schemas/ReceivedPayment'}
    UnclaimedRefundEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [refund.received]}
        data:
          type: object
          additionalProperties: false
          required: [refund]
          properties:
            refund: {$ref: '#/components/schemas/Refund'}
    ReconciliationEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [reconciliation.finished]}
        data:
          type: object
          additionalProperties: false
          required: [reconciliation]
          properties:
            reconciliation: {$ref: '#/components/schemas/Reconciliation'}
    TestEvent:
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [endpoint.test]}
        data: {type: object, additionalProperties: false}
    ReceivedPayment:
      type: object
      description: Money for a trade that has no order here.
      additionalProperties: false
      required: [out_trade_no, transaction_id, amount, payer_amount, currency, mchid, appid, openid, attach, paid_at]
      properties:
        out_trade_no: {type: string}
        transaction_id: {type: string}
        amount: {$ref: '#/components/schemas/Fen'}
        payer_amount: {$ref: '#/components/schemas/Fen'}
        currency: {type: string}
        mchid: {type: string, description: "The merchant id that the money went to, or Alipay's `seller_id`."}
        appid: {type: string}
        openid: {type: string, description: The channel's id for the buyer.}
        attach: {type: string}
        paid_at: {$ref: '#/components/schemas/Time'}
        channel: {$ref: '#/components/schemas/Channel'}
        refunded_elsewhere: {type: boolean, description: "The channel says that some or all of it has gone back, in a refund that is not known here."}

    Case:
      type: object
      additionalProperties: false
      required: [id, kind, status, order_no, amount, reason, opened_at]
      properties:
        id: {type: string, pattern: '^case_[A-Za-z0-9_]+$', example: case_H3XJ5WBN2RTD6YFCVP7L_1}
        kind: {type: string, enum: [paid_after_close, duplicate_payment, payment_mismatch, refunded_elsewhere, refund_abnormal, unconfirmed, unfulfilled, stuck, bill_mismatch, usage_mismatch, credits_spent]}
        status: {type: string, enum: [OPEN, RESOLVED]}
        order_no: {type: string, description: Empty for a case that has no order.}
        about:
          type: object
          description: The record that a case with no `order_no` concerns, if there is one. `id` is its number.
          required: [kind, id]
          properties: {kind: {type: string, enum: [order, subscription]}, id: {type: string}}
        amount: {$ref: '#/components/schemas/Fen'}
        currency: {type: string, description: That of `amount`. It is `CNY` unless the trade was paid in another.}
        reason: {type: string}
        out_trade_no: {type: string}
        refund_no: {type: string, description: "The refund that the case is about, or that was asked for to end it."}
        refund_status: {type: string, enum: [PENDING, PROCESSING, SUCCESS, CLOSED, ABNORMAL], description: Where that refund stands.}
        actions: {type: array, description: What can be done with the case now., items: {type: string, enum: [refund, accept, withdraw, dismiss]}}
        opened_at: {$ref: '#/components/schemas/Time'}
        action: {type: string, enum: [refund, accept, withdraw, dismiss, cleared], description: "`cleared` means that the cause went away."}
        resolved_by: {$ref: '#/components/schemas/Actor'}
        resolved_at: {$ref: '#/components/schemas/Time'}
        note: {type: string}

    DeadLetter:
      type: object
      additionalProperties: false
      required: [id, kind, error_class, error, dead_at]
      properties:
        id: {type: string}
        kind: {type: string, enum: [delivery, announce, fact, check, close, recover, refund, expire, fulfill-by, follow, review, renew, mandate, usage, erase, erase-fact, reconcile, keys, unreadable]}
        error_class: {type: string, enum: [rejected, retries_exhausted, endpoint_removed, internal_error, stalled, unreadable_message]}
        error: {type: string}
        dead_at: {$ref: '#/components/schemas/Time'}
        next_try_at: {type: string, format: date-time, description: Set for work that goes on being tried although it is listed.}
        order_no: {type: string}
        out_trade_no: {type: string}
        event_id: {type: string}
        event_type: {$ref: '#/components/schemas/EventType'}
        endpoint: {type: string}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        event: {$ref: '#/components/schemas/Event'}
        request:
          type: object
          description: The notification as it was received.
          additionalProperties: false
          required: [headers, body, size, verification]
          properties:
            headers: {type: object, additionalProperties: {type: string}}
            body: {type: string, description: "The body, or its start. `size` and `sha256` describe all of it."}
            size: {type: integer}
            sha256: {type: string}
            verification: {type: string}
    Attempt:
      type: object
      additionalProperties: false
      required: [at, duration_ms]
      properties:
        at: {$ref: '#/components/schemas/Time'}
        status: {type: integer, description: Absent if no answer came.}
        detail: {type: string, description: "The start of the answer's body, or why there was none."}
        duration_ms: {type: integer, minimum: 0}
    Endpoint:
      type: object
      additionalProperties: false
      required: [name, status, dead_letters]
      properties:
        name: {type: string}
        host: {type: string, description: That of its URL. The event bus has none.}
        events: {type: array, items: {$ref: '#/components/schemas/EventType'}, description: Absent if it wants all.}
        status: {type: string, enum: [unknown, healthy, failing, silent], description: "By its last known try, or `silent` while its breaker is open."}
        last_success: {$ref: '#/components/schemas/Attempt'}
        last_failure: {$ref: '#/components/schemas/Attempt'}
        silent_since: {$ref: '#/components/schemas/Time'}
        dead_letters: {type: integer, minimum: 0}
        dead_letters_capped: {type: boolean, description: "There are over 1,000 dead letters in all, and only the newest were counted."}
    Delivery:
      type: object
      additionalProperties: false
      required: [id, event_id, endpoint, status, created_at, attempts]
      properties:
        id: {type: string, description: Also the id of its dead letter.}
        event_id: {type: string}
        endpoint: {type: string}
        status: {type: string, enum: [PENDING, DELIVERED, DEAD, DISCARDED]}
        created_at: {$ref: '#/components/schemas/Time'}
        next_try_at: {$ref: '#/components/schemas/Time'}
        resent_by: {$ref: '#/components/schemas/Actor'}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}

    Found:
      type: object
      additionalProperties: false
      required: [orders, trades]
      properties:
        next_cursor: {type: string, description: "Present if the user has more orders. It goes on in `GET /v1/orders?user_id=`."}
        orders: {type: array, description: "Of a user's orders, the newest 50.", items: {$ref: '#/components/schemas/Order'}}
        subscriptions: {type: array, description: "The one with that number, and a user's newest 50. Absent if there are none.", items: {$ref: '#/components/schemas/Subscription'}}
        invoices: {type: array, description: Absent if there are none., items: {$ref: '#/components/schemas/Invoice'}}
        credits: {$ref: '#/components/schemas/Credits'}
        trades:
          type: array
          description: Money that no order has claimed.
          items:
            type: object
            additionalProperties: false
            required: [out_trade_no, payments, refunds]
            properties:
              out_trade_no: {type: string}
              payments: {type: array, items: {$ref: '#/components/schemas/ReceivedPayment'}}
              refunds: {type: array, items: {$ref: '#/components/schemas/Refund'}}
    Tally:
      type: object
      additionalProperties: false
      required: [count, amount]
      properties:
        count: {type: integer, minimum: 0}
        amount: {$ref: '#/components/schemas/Fen'}
    Figures:
      type: object
      description: Refunds that failed are left out.
      additionalProperties: false
      required: [date, payments, refunds, hours, estimated]
      properties:
        date: {$ref: '#/components/schemas/Date'}
        payments: {$ref: '#/components/schemas/Tally'}
        refunds: {$ref: '#/components/schemas/Tally'}
        hours: {type: array, minItems: 24, maxItems: 24, description: The payments by hour in UTC+8., items: {$ref: '#/components/schemas/Tally'}}
        other_currencies:
          type: array
          description: Money in other currencies, in their smallest units. It is in none of the figures above.
          items:
            type: object
            additionalProperties: false
            required: [currency, payments, refunds]
            properties:
              currency: {type: string}
              payments: {$ref: '#/components/schemas/Tally'}
              refunds: {$ref: '#/components/schemas/Tally'}
        estimated: {type: boolean, description: "The day has more than about 20,000 entries, so the figures are scaled up from a sample."}
    Erasure:
      type: object
      additionalProperties: false
      required: [id, status, orders, requested_by, requested_at]
      properties:
        id: {type: string, example: era_K5QW7ZJ2M4XH6TBN3RCD}
        status: {type: string, enum: [RUNNING, FINISHED]}
        orders: {type: integer, minimum: 0, description: How many are erased so far. A run that dies leaves its own uncounted.}
        requested_by: {type: string}
        requested_at: {$ref: '#/components/schemas/Time'}
        finished_at: {$ref: '#/components/schemas/Time'}

    AuditEntry:
      type: object
      description: Something that a person did, or tried to do.
      additionalProperties: false
      required: [id, at, actor, action, subject, outcome]
      properties:
        id: {type: string}
        at: {$ref: '#/components/schemas/Time'}
        actor: {$ref: '#/components/schemas/Actor'}
        action: {type: string, minLength: 1, example: reconciliation.started}
        subject: {type: string}
        outcome: {type: string, enum: [done, refused, unknown], description: "`unknown` means that the action's end was not seen, so it may have taken effect."}
        refusal: {type: string, description: Why the action was refused.}
        request_id: {type: string}

    Reconciliation:
      type: object
      additionalProperties: false
      required: [date, status, report]
      properties:
        channel: {description: An event that has none is about `wechat`., allOf: [{$ref: '#/components/schemas/Channel'}]}
        date: {$ref: '#/components/schemas/Date'}
        status:
          type: string
          enum: [WAITING, RUNNING, FINISHED, FAILED]
          description: Of the latest run. It waits while the bill is not ready or the channel is down, and fails on a bill that it must refuse.
        message: {type: string, description: Why the run is waiting or has failed.}
        progress:
          type: object
          additionalProperties: false
          required: [step, rows_matched, rows, asked]
          properties:
            step: {type: string, enum: [fetching, matching, repairing, opening_cases]}
            rows_matched: {type: integer, minimum: 0}
            rows: {type: integer, minimum: 0}
            asked: {type: integer, minimum: 0, description: Rows that the channel has been asked about.}
        report: {description: "Of the last run of the channel's bill, or of a file while there has been none. In an event, of the run that finished.", oneOf: [{$ref: '#/components/schemas/Report'}, {type: 'null'}]}
        file_report: {description: Of a file that was run after the channel's bill., allOf: [{$ref: '#/components/schemas/Report'}]}
    Report:
      type: object
      additionalProperties: false
      required: [source, complete, started_by, finished_at, bill, ours, checks_fulfillment, counts, differences, next_cursor]
      properties:
        source: {type: string, enum: [channel, file]}
        complete: {type: boolean, description: "False for a bill of payments or refunds alone, and for one taken before its day was over."}
        started_by: {$ref: '#/components/schemas/Actor'}
        finished_at: {$ref: '#/components/schemas/Time'}
        original: {type: string, description: The bill's key in the stack's bucket. A day with no bill has none.}
        bill:
          type: object
          description: "All of the bill's rows, whoever they belong to."
          additionalProperties: false
          required: [payments, refunds, fees, net, settled]
          properties:
            failed_refunds: {$ref: '#/components/schemas/FailedRefunds'}
            payments: {$ref: '#/components/schemas/Tally'}
            refunds: {$ref: '#/components/schemas/Tally'}
            fees: {$ref: '#/components/schemas/Fees'}
            net: {$ref: '#/components/schemas/Net'}
            settled: {$ref: '#/components/schemas/Settled'}
        ours:
          type: object
          description: The day in daozhang's books after repairs. Refunds that failed are left out.
          additionalProperties: false
          required: [payments, refunds, matched, fulfilled, skipped]
          properties:
            payments: {$ref: '#/components/schemas/Tally'}
            refunds: {$ref: '#/components/schemas/Tally'}
            matched: {type: integer, minimum: 0, description: Rows of the bill that are recorded here.}
            fulfilled: {type: integer, minimum: 0}
            unfulfilled: {type: integer, minimum: 0, description: Paid orders whose fulfilment is not confirmed. They get cases only with `FulfillWithin`.}
            skipped_payments: {description: What the skipped payments add up to., allOf: [{$ref: '#/components/schemas/Tally'}]}
            skipped_refunds: {description: What the skipped refunds add up to., allOf: [{$ref: '#/components/schemas/Tally'}]}
            skipped: {type: object, description: "Rows that are someone else's, by the reasons of `BillLine.skipped`.", additionalProperties: {type: integer}}
        reviewed: {type: integer, minimum: 1, description: The unresolved differences whose case has been resolved since.}
        checks_fulfillment: {type: boolean, description: Whether paid orders were expected to be fulfilled.}
        counts: {$ref: '#/components/schemas/DifferenceCounts'}
        case_id: {type: string, description: The one case of a day with more than 50 unresolved differences.}
        differences: {type: array, maxItems: 100, description: The first of them., items: {$ref: '#/components/schemas/Difference'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    Fees: {type: integer, format: int64, description: "The channel's fees in fen, less those that refunds gave back."}
    Net: {type: integer, format: int64, description: "Payments less refunds and fees, plus failed refunds."}
    FailedRefunds: {description: "Those of `refunds` whose money came back: FAIL in the bill, or `CLOSED` here by now.", allOf: [{$ref: '#/components/schemas/Tally'}]}
    Settled: {type: integer, format: int64, description: "`net` without the coupons that nobody funded. It is what the channel pays out."}
    DifferenceCounts:
      type: object
      additionalProperties: false
      required: [repaired, unresolved, by_kind]
      properties:
        repaired: {type: integer, minimum: 0}
        unresolved: {type: integer, minimum: 0}
        by_kind: {type: object, description: By `Difference.kind`., additionalProperties: {type: integer}}
    Difference:
      type: object
      description: docs/books.md explains each kind.
      additionalProperties: false
      required: [kind, repaired, at, bill_amount, our_amount]
      properties:
        kind:
          type: string
          enum: [missing_here, missing_from_bill, amount_differs, status_differs, day_differs, duplicate, unfulfilled, fulfilled_unpaid, fulfilled_refunded,
            grant_missing, grant_differs, grant_unpaid, grant_duplicate, invoice_unpaid, invoice_differs, invoice_duplicate]
        repaired: {type: boolean, description: "It was missed, and the channel has since confirmed it. Any other difference has a case."}
        case_id: {type: string}
        at: {$ref: '#/components/schemas/Time'}
        order_no: {type: string}
        out_trade_no: {type: string}
        transaction_id: {type: string}
        out_refund_no: {type: string}
        refund_id: {type: string}
        case_resolved: {type: boolean, description: Its case has been resolved since.}
        bill_line: {type: integer, minimum: 1}
        bill_amount: {type: [integer, 'null'], format: int64}
        our_amount: {type: [integer, 'null'], format: int64}
        invoice_id: {type: string, description: The invoice that the payment paid.}
        invoice_amount: {type: integer, format: int64, description: "Fen, for `invoice_differs`."}
        credits_bought: {type: integer, format: int64}
        credits_granted: {type: integer, format: int64}
    BillLine:
      type: object
      additionalProperties: false
      required: [line, at, type, appid, out_trade_no, transaction_id, amount, fee, recorded]
      properties:
        line: {type: integer, minimum: 1}
        at: {$ref: '#/components/schemas/Time'}
        type: {type: string, enum: [payment, refund, reversal]}
        appid: {type: string}
        out_trade_no: {type: string}
        transaction_id: {type: string}
        out_refund_no: {type: string}
        refund_id: {type: string}
        amount: {$ref: '#/components/schemas/Fen'}
        coupons: {type: integer, format: int64, description: "Fen of `amount` that were coupons which nobody funded, so the channel neither pays nor takes them."}
        fee: {type: integer, format: int64, description: Fen. Negative where a refund gives some back.}
        refund_status: {type: string, enum: [PENDING, PROCESSING, SUCCESS, CLOSED, ABNORMAL], description: "Ours if the refund is recorded here, and otherwise the bill's."}
        order_no: {type: string}
        failed: {type: boolean, description: The row is among its day's `failed_refunds`.}
        recorded: {type: boolean}
        skipped: {type: string, enum: [other_appid, other_stack, foreign_trade, before_first_day, reversal], description: Why a row that is not recorded is no difference.}
    Statement:
      type: object
      description: opening_balance + takings - refunds - fees - withdrawals + other + unexplained = closing_balance. Amounts are in fen.
      additionalProperties: false
      required: [month, channel, complete, opening_balance, takings, refunds, fees, withdrawals, other, unexplained, closing_balance, withdrawal_list, other_types, days, missing_days, breaks, trade_bills]
      properties:
        month: {type: string}
        channel: {$ref: '#/components/schemas/Channel'}
        from: {$ref: '#/components/schemas/Date'}
        to: {$ref: '#/components/schemas/Date'}
        complete: {type: boolean, description: "`to` is the month's last day, and no day is missing. `from` and `to` are absent while no day's bill is due."}
        opening_balance: {$ref: '#/components/schemas/Balance'}
        takings: {$ref: '#/components/schemas/Movements'}
        refunds: {$ref: '#/components/schemas/Movements'}
        fees: {type: integer}
        withdrawals: {$ref: '#/components/schemas/Movements'}
        other: {$ref: '#/components/schemas/Movements'}
        unexplained: {type: integer, description: The change in the balance that no row accounts for.}
        closing_balance: {$ref: '#/components/schemas/Balance'}
        withdrawal_list:
          type: array
          description: Oldest first, and up to 500 for each day. An amount is negative if the bank sent it back.
          items:
            type: object
            additionalProperties: false
            required: [at, id, amount]
            properties: {at: {type: string, format: date-time}, id: {type: string}, amount: {type: integer}}
        other_types:
          type: array
          description: The parts of `other`, by the channel's word. An empty `type` stands for those beyond the first 30.
          items:
            type: object
            additionalProperties: false
            required: [type, count, amount]
            properties: {type: {type: string}, count: {type: integer}, amount: {type: integer}}
        days:
          type: array
          description: The days on which money moved, oldest first.
          items:
            type: object
            additionalProperties: false
            required: [date, opening_balance, takings, refunds, fees, withdrawals, other, closing_balance, difference]
            properties:
              date: {$ref: '#/components/schemas/Date'}
              opening_balance: {$ref: '#/components/schemas/Balance'}
              takings: {$ref: '#/components/schemas/Movements'}
              refunds: {$ref: '#/components/schemas/Movements'}
              fees: {type: integer}
              withdrawals: {$ref: '#/components/schemas/Movements'}
              other: {$ref: '#/components/schemas/Movements'}
              closing_balance: {$ref: '#/components/schemas/Balance'}
              difference: {type: [integer, 'null'], description: "Takings less refunds and fees, less what the trade bill settled. Null if the day is not reconciled."}
              original: {type: string, description: The bill's key in the stack's bucket.}
        missing_days:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [date, reason]
            properties:
              date: {$ref: '#/components/schemas/Date'}
              reason: {type: string, enum: [not_fetched, not_given, unreadable, not_offered]}
              message: {type: string}
        breaks:
          type: array
          description: Days that do not open with the last closing balance, or, with `within`, whose own rows do not follow from each other.
          items:
            type: object
            additionalProperties: false
            required: [date, within, expected, found]
            properties: {date: {$ref: '#/components/schemas/Date'}, within: {type: boolean}, expected: {type: integer}, found: {type: integer}}
        trade_bills:
          type: object
          description: Takings less refunds and fees (`traded`), against what the trade bills `settled`, over the days that have both.
          additionalProperties: false
          required: [days, traded, settled, difference, unreconciled_days]
          properties:
            days: {type: integer, minimum: 0}
            traded: {type: integer}
            settled: {type: integer}
            difference: {type: integer}
            unreconciled_days: {type: array, items: {$ref: '#/components/schemas/Date'}}
    Balance: {type: [integer, 'null'], description: In fen. Null if no bill states it.}
    Movements:
      type: object
      description: Rows of fund-flow bills. The amount is less whatever came back, and so can be negative.
      additionalProperties: false
      required: [count, amount]
      properties: {count: {type: integer, minimum: 0}, amount: {type: integer}}

    Month:
      type: object
      additionalProperties: false
      required: [month, channel, payments, refunds, failed_refunds, fees, net, settled, days, unreconciled_days, open_cases]
      properties:
        failed_refunds: {$ref: '#/components/schemas/FailedRefunds'}
        month: {type: string}
        channel: {$ref: '#/components/schemas/Channel'}
        payments: {$ref: '#/components/schemas/Tally'}
        refunds: {$ref: '#/components/schemas/Tally'}
        fees: {$ref: '#/components/schemas/Fees'}
        net: {$ref: '#/components/schemas/Net'}
        settled: {$ref: '#/components/schemas/Settled'}
        days:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [date, payments, refunds, failed_refunds, fees, net, settled, counts]
            properties:
              failed_refunds: {$ref: '#/components/schemas/FailedRefunds'}
              date: {$ref: '#/components/schemas/Date'}
              payments: {$ref: '#/components/schemas/Tally'}
              refunds: {$ref: '#/components/schemas/Tally'}
              fees: {$ref: '#/components/schemas/Fees'}
              net: {$ref: '#/components/schemas/Net'}
              settled: {$ref: '#/components/schemas/Settled'}
              counts: {$ref: '#/components/schemas/DifferenceCounts'}
              reviewed: {type: integer, minimum: 1, description: The unresolved differences whose case has been resolved since.}
        unreconciled_days: {type: array, description: "The days so far, from the account's first in this stack, that the figures leave out.", items: {$ref: '#/components/schemas/Date'}}
        open_cases: {type: integer, minimum: 0, description: "Every case that is open now, of any month."}

    CheckoutState:
      type: string
      enum: [preparing, ready, scan, elsewhere, unavailable, confirming, lapsed, paid, refunded, expired, closed, review]
      description: The last five are results, which late money, a case or a refund can still change. docs/integration.md explains each.
    CheckoutFinal: {type: boolean, description: "True once there is nothing to wait for: the order is paid or refunded, or it has ended with every trade closed and no money under review."}
    CheckoutStarted: {type: boolean, description: "In the state `ready`, true if a link or a JSAPI payment is out, and may just have been paid."}
    CheckoutReference: {type: string, description: "The trade's number, once money has arrived."}
    CheckoutExtraPayment: {type: boolean, description: True if a further payment arrived and was not credited.}
    CheckoutChannel: {type: string, enum: [wechat, alipay], description: The channel on show. It is left out when there is nothing to pick.}
    CheckoutChoice: {type: string, enum: [open, spent], description: "Whether the buyer may pick a way to pay, or has done so too often. It is left out when there is nothing to pick."}
    CheckoutCode: {type: string, description: "For the page's own use. It changes when the QR code does."}
