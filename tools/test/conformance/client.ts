// This is compiled against the types that openapi-typescript generates from docs/openapi.yaml. It is never run.
import type { components, webhooks } from "./daozhang";

type Schemas = components["schemas"];
type Event = webhooks["event"]["post"]["requestBody"]["content"]["application/json"];

export function subjectOf(event: Event): string {
  switch (event.type) {
    case "order.paid":
      // @ts-expect-error An order's event has no refund.
      event.data.refund;
      return event.data.order.order_no;
    case "refund.succeeded":
      return event.data.refund.out_refund_no + event.data.order.order_no;
    case "invoice.paid":
    case "subscription.renewal_upcoming":
      return event.data.invoice.pay_url + event.data.subscription.user_id;
    case "case.opened":
      // @ts-expect-error A case may have no order.
      event.data.order.order_no;
      return event.data.case.id;
    case "payment.received":
      return event.data.payment.transaction_id;
    default:
      return event.id;
  }
}

export function signatureOf(payment: Schemas["Payment"]): string | undefined {
  switch (payment.method) {
    case "wechat.jsapi":
      // @ts-expect-error Only an app's parameters name the partner.
      payment.client_params?.partnerId;
      return payment.client_params?.paySign;
    case "wechat.app":
      return payment.client_params?.sign;
    case "alipay.app":
      return payment.client_params?.order_string;
    default:
      return payment.code_url;
  }
}

// A request needs only its required fields, and metadata holds anything.
export const order: Schemas["CreateOrder"] = { order_no: "A1", amount: 1999, description: "tea", metadata: { cart: [7] } };
export const plan: Schemas["CreatePlan"] = { plan_no: "pro", name: "Pro", amount: 2900, interval: "month" };
export const subscription: Schemas["CreateSubscription"] = { subscription_no: "S1", plan_no: "pro", user_id: "u1", metadata: { seat: 2 } };
export const cartOf = (paid: Schemas["Order"]): unknown => paid.metadata.cart;
