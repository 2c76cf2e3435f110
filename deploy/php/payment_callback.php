<?php

declare(strict_types=1);

require_once __DIR__ . '/OrderTimeout.php';

/**
 * Deals with a successful payment, once you have checked the gateway's signature and the amount.
 *
 * Returns 'paid', or 'refund' once the refund is on ordertimeout's list. Tell the gateway
 * "received" after either. After an exception tell it "failed", so that it calls again:
 * this can be cut off at any line and repeated.
 *
 * Call it outside any transaction, so that it holds no lock while it waits for an answer.
 */
function paymentCallback(PDO $db, OrderTimeout $timers, string $key, string $paymentId): string
{
    $order = findOrder($db, $key);
    if ($order !== null && $order['payment_id'] === $paymentId) {
        return 'paid'; // a repeat, perhaps of a payment that ordertimeout never saw
    }

    if ($timers->pay($key, $paymentId) === 'refund') {
        return 'refund';
    }

    // 'duplicate' is treated as 'accepted' is: the first answer may have been lost before this ran.
    // With 'untracked' there is no timer, and this UPDATE alone decides.
    if ($order !== null) {
        $db->prepare('UPDATE orders SET status = 1, payment_id = ? WHERE id = ? AND status = 0')->execute([$paymentId, $key]);
        // The row decides and not the count of changed rows, which is 0 if a twin of this callback came first.
        if ((findOrder($db, $key)['payment_id'] ?? null) === $paymentId) {
            return 'paid';
        }
    }

    // The order is gone, closed or paid otherwise, and the money is still here.
    $timers->reject($key, $paymentId);
    return 'refund';
}

function findOrder(PDO $db, string $key): ?array
{
    $select = $db->prepare('SELECT id, payment_id FROM orders WHERE id = ?');
    $select->execute([$key]);
    $order = $select->fetchAll(PDO::FETCH_ASSOC)[0] ?? null;
    // MySQL finds order 7 for '07' and '7x', which are other keys to ordertimeout.
    return $order !== null && (string) $order['id'] === $key ? $order : null;
}
