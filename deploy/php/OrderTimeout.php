<?php

declare(strict_types=1);

/** A client of ordertimeout's HTTP API. It needs PHP 8.1 and the curl extension. */
final class OrderTimeout
{
    public function __construct(private readonly string $url, private readonly string $token)
    {
    }

    /** Returns 'accepted', 'duplicate', 'refund' or 'untracked'. */
    public function pay(string $key, string $paymentId): string
    {
        return $this->post('orders/-/pay?key=' . rawurlencode($key), ['payment_id' => $paymentId])['outcome'];
    }

    /** Records that the payment's refund is due. */
    public function reject(string $key, string $paymentId): void
    {
        $this->post('orders/-/reject?key=' . rawurlencode($key), ['payment_id' => $paymentId]);
    }

    /**
     * Closes those of the orders that are due. Call it before showing orders to a buyer.
     *
     * @return list<array{key: string, state: string, deadline: string, payable: bool, remaining_ms: int}>
     */
    public function closeDue(string ...$keys): array
    {
        return $this->post('close-due', ['keys' => array_values($keys)])['orders'];
    }

    /** Throws on anything but a clear answer. The call may have taken effect all the same, and is safe to repeat. */
    private function post(string $path, array $body): array
    {
        $request = curl_init(rtrim($this->url, '/') . '/v1/' . $path);
        curl_setopt_array($request, [
            CURLOPT_POSTFIELDS => json_encode($body, JSON_THROW_ON_ERROR),
            CURLOPT_HTTPHEADER => ['Authorization: Bearer ' . $this->token, 'Content-Type: application/json'],
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_CONNECTTIMEOUT => 2,
            CURLOPT_TIMEOUT => 12,
        ]);
        $text = curl_exec($request);
        if ($text === false) {
            throw new RuntimeException('ordertimeout did not answer: ' . curl_error($request));
        }
        $status = curl_getinfo($request, CURLINFO_RESPONSE_CODE);
        $answer = json_decode($text, true);
        if ($status !== 200 || !is_array($answer)) {
            throw new RuntimeException("ordertimeout answered $status: " . ($answer['detail'] ?? 'not JSON'));
        }
        return $answer;
    }
}
