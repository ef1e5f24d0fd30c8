// A whole webhook receiver on port 3000. Run it with `node receiver.mjs`, with WEBHOOK_SECRET set.
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const key = Buffer.from(process.env.WEBHOOK_SECRET.split("whsec_")[1], "base64");

function verify(headers, body) {
  const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures = "" } = headers;
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= 300)) return false;
  const expected = Buffer.from("v1," + createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64"));
  return signatures.split(" ").map((s) => Buffer.from(s)).some((s) => s.length === expected.length && timingSafeEqual(s, expected));
}

createServer(async (request, response) => {
  const body = await buffer(request).catch(() => null);
  if (!body) return response.writeHead(503).end();
  if (!verify(request.headers, body)) return response.writeHead(401).end();
  console.log("verified", JSON.parse(body).id);
  response.writeHead(204).end();
}).listen(3000, "127.0.0.1");
