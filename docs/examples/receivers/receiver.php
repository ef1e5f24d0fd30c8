<?php
// A whole webhook receiver. Run it with `php -S 127.0.0.1:3000 receiver.php`, with WEBHOOK_SECRET set.
function verify(string $key, string $id, string $timestamp, string $signatures, string $body): bool
{
    if (abs(time() - (int) $timestamp) > 300) {
        return false;
    }
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$timestamp.$body", $key, true));
    return (bool) array_filter(explode(' ', $signatures), fn ($s) => hash_equals($expected, $s));
}

$key = base64_decode(substr((string) getenv('WEBHOOK_SECRET'), strlen('whsec_')), true) ?: throw new RuntimeException('set WEBHOOK_SECRET');
$body = file_get_contents('php://input');
if (!verify($key, $_SERVER['HTTP_WEBHOOK_ID'] ?? '', $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? '', $body)) {
    http_response_code(401);
    exit;
}
error_log('verified ' . json_decode($body)->id);
http_response_code(204);
