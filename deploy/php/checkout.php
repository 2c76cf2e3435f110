<?php

declare(strict_types=1);

/**
 * Stores an order, holds its stock and starts its timer, all or nothing. It does
 * not call ordertimeout, so checkout works while that is down.
 *
 * $db must throw on errors, as PDO does by default.
 *
 * @param array<int, int> $quantities by SKU id
 */
function checkout(PDO $db, int $orderId, array $quantities, int $secondsToPay = 1800): void
{
    ksort($quantities); // checkouts that lock stock in one order cannot deadlock on it
    $db->beginTransaction();
    try {
        $db->prepare('INSERT INTO orders (id) VALUES (?)')->execute([$orderId]);
        foreach ($quantities as $sku => $quantity) {
            $hold = $db->prepare('UPDATE skus SET available = available - ? WHERE id = ? AND available >= ?');
            if ($quantity < 1 || !$hold->execute([$quantity, $sku, $quantity]) || $hold->rowCount() !== 1) {
                throw new DomainException("SKU $sku cannot be had $quantity times");
            }
            $db->prepare('INSERT INTO order_items (order_id, sku_id, quantity) VALUES (?, ?, ?)')->execute([$orderId, $sku, $quantity]);
        }

        // This is all that ordertimeout adds to a checkout.
        $db->prepare('INSERT INTO ordertimeout_timers (order_key, deadline) VALUES (?, UTC_TIMESTAMP(3) + INTERVAL ? SECOND)')
            ->execute([(string) $orderId, $secondsToPay]);

        $db->commit();
    } catch (Throwable $error) {
        if ($db->inTransaction()) {
            $db->rollBack();
        }
        throw $error;
    }
}
