-- Only new tables are made, so no checkout waits, and each statement can be repeated after a crash.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS ordertimeout_mismatches (
    scope      VARBINARY(32)   NOT NULL,
    order_key  VARBINARY(128)  NOT NULL,
    kind       VARBINARY(32)   NOT NULL,
    payment_id VARBINARY(255)  NOT NULL DEFAULT '',
    since      DATETIME(3)     NOT NULL COMMENT 'when it was first seen',
    detail     VARBINARY(1000) NOT NULL DEFAULT '',
    dismissed  BOOLEAN         NOT NULL DEFAULT FALSE COMMENT 'a person has dealt with it; the row keeps it from being reported again',
    PRIMARY KEY (scope, order_key, kind, payment_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS ordertimeout_order_tables (
    scope       VARBINARY(32)  NOT NULL PRIMARY KEY,
    order_table VARBINARY(600) NOT NULL,
    key_column  VARBINARY(255) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COMMENT = 'the one order table that the keys of each scope name';

CREATE TABLE IF NOT EXISTS ordertimeout_consumers (
    scope      VARBINARY(32)   NOT NULL,
    id         VARBINARY(32)   NOT NULL,
    host       VARBINARY(255)  NOT NULL,
    started_at DATETIME(3)     NOT NULL,
    seen_at    DATETIME(3)     NOT NULL,
    blockage   VARBINARY(1000) NOT NULL DEFAULT '' COMMENT 'why it cannot close orders, if it cannot',
    receivers  VARBINARY(1000) NOT NULL DEFAULT '' COMMENT 'the types of event that each of its receivers takes, as JSON',
    PRIMARY KEY (scope, id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COMMENT = 'the heartbeat of each consumer';
