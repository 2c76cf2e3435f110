-- DDL commits as it goes, so every statement here can be repeated after a crash.
-- A close changes no column's width, since rows that grow split their pages.
-- Keys are binary: a collation would confuse 'a1', 'A1' and 'A1 '. Times are UTC.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS ordertimeout_timers (
    scope            VARBINARY(32)  NOT NULL DEFAULT '',
    order_key        VARBINARY(128) NOT NULL,
    deadline         DATETIME(3)    NOT NULL,
    remind_before_ms BIGINT UNSIGNED NOT NULL DEFAULT 0 COMMENT '0 for no reminder, or once it is sent',
    state            ENUM('waiting', 'closing', 'held', 'parked', 'paid', 'closed', 'ended', 'forgotten') NOT NULL DEFAULT 'waiting',
    cancelled        BOOLEAN        NOT NULL DEFAULT FALSE,
    discovered       BOOLEAN        NOT NULL DEFAULT FALSE COMMENT 'set by discovery, so the first Schedule replaces the deadline',
    look_at          DATETIME(3)    NULL COMMENT 'the next look, NULL until an alarm is set; once parked or finished, the last look',
    failures         INT UNSIGNED   NOT NULL DEFAULT 0,
    asks             INT UNSIGNED   NOT NULL DEFAULT 0 COMMENT 'gateway answers that did not allow the close',
    cause            VARBINARY(1000) NOT NULL DEFAULT '',
    finished_by      ENUM('', 'queue', 'sweeper', 'scan', 'redis', 'read', 'stand-in') NOT NULL DEFAULT '' COMMENT 'the trigger',
    traceparent      VARBINARY(55)  NOT NULL DEFAULT '',
    created_at       DATETIME(3)    NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
    PRIMARY KEY (scope, order_key),
    -- A drain empties this index from one end. By default each entry that leaves a half-empty page tries to merge it.
    KEY by_look (scope, state, look_at, order_key) COMMENT 'MERGE_THRESHOLD=1',
    -- Outside strict mode a mistyped deadline would become the zero date, and close its order at once.
    CONSTRAINT ordertimeout_deadline_is_a_utc_datetime CHECK (deadline >= '2000-01-01')
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_payments (
    scope       VARBINARY(32)  NOT NULL,
    order_key   VARBINARY(128) NOT NULL,
    payment_id  VARBINARY(255) NOT NULL,
    outcome     ENUM('accepted', 'refund', 'untracked') NOT NULL,
    reason      VARBINARY(32)  NOT NULL COMMENT 'why it is to be refunded',
    received_at DATETIME(3)    NOT NULL,
    settled_at  DATETIME(3)    NULL COMMENT 'NULL exactly while a refund is due',
    PRIMARY KEY (scope, order_key, payment_id),
    KEY by_settlement (scope, settled_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_history (
    id          BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
    scope       VARBINARY(32)   NOT NULL,
    order_key   VARBINARY(128)  NOT NULL,
    happened_at DATETIME(3)     NOT NULL,
    what        VARBINARY(32)   NOT NULL,
    via         VARBINARY(16)   NOT NULL COMMENT 'the trigger',
    detail      VARBINARY(1000) NOT NULL,
    KEY by_order (scope, order_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_events (
    id       BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
    scope    VARBINARY(32)   NOT NULL,
    receiver VARBINARY(16)   NOT NULL COMMENT 'empty until a consumer has addressed it',
    next_at  DATETIME(3)     NOT NULL,
    attempts INT UNSIGNED    NOT NULL DEFAULT 0,
    body     MEDIUMBLOB      NOT NULL,
    KEY by_turn (scope, receiver, next_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_scopes (
    scope        VARBINARY(32) NOT NULL PRIMARY KEY,
    trigger_name VARBINARY(16) NOT NULL DEFAULT '' COMMENT 'the trigger that holds the alarms',
    paused_at    DATETIME(3)   NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_turn (
    id TINYINT NOT NULL PRIMARY KEY
) ENGINE = InnoDB COMMENT = 'large batches queue on this row before they lock stock';

INSERT IGNORE INTO ordertimeout_turn (id) VALUES (1);

CREATE TABLE IF NOT EXISTS ordertimeout_discovery (
    scope       VARBINARY(32)  NOT NULL,
    shadow      BOOLEAN        NOT NULL,
    due_from    DATETIME(3)    NOT NULL COMMENT 'an order that fell due before this is left for adopt',
    mark_column VARBINARY(255) NOT NULL DEFAULT '',
    mark        VARBINARY(255) NOT NULL DEFAULT '' COMMENT 'no new order has a value up to this in mark_column',
    passed_at   DATETIME(3)    NOT NULL,
    PRIMARY KEY (scope, shadow)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_shadow (
    scope          VARBINARY(32)  NOT NULL,
    order_key      VARBINARY(128) NOT NULL,
    deadline       DATETIME(3)    NOT NULL,
    look_at        DATETIME(3)    NULL COMMENT 'NULL once the order is no longer unpaid',
    would_close_at DATETIME(3)    NULL,
    fate           VARBINARY(16)  NOT NULL DEFAULT 'unpaid',
    fate_at        DATETIME(3)    NULL,
    state          VARBINARY(255) NOT NULL DEFAULT '' COMMENT 'the columns of order.unpaid at fate_at',
    PRIMARY KEY (scope, order_key),
    KEY by_look (scope, look_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
