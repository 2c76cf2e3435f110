-- The tables of linlinjava/litemall that its recipe touches, with litemall's columns and indexes and the two that the recipe asks for.
-- The defaults fill each row to a likely size.
CREATE TABLE litemall_order (
  id INT AUTO_INCREMENT PRIMARY KEY, order_sn VARCHAR(63) NOT NULL, order_status SMALLINT NOT NULL, user_id INT NOT NULL, deleted TINYINT(1) DEFAULT 0,
  add_time DATETIME, update_time DATETIME DEFAULT NOW(), pay_time DATETIME, ship_time DATETIME, confirm_time DATETIME, end_time DATETIME,
  consignee VARCHAR(63) DEFAULT '{9 bytes}', mobile VARCHAR(63) DEFAULT '{11 bytes}', address VARCHAR(127) DEFAULT '{90 bytes}', message VARCHAR(512) DEFAULT '',
  goods_price DECIMAL(10,2) DEFAULT 300, freight_price DECIMAL(10,2) DEFAULT 0, coupon_price DECIMAL(10,2) DEFAULT 0, integral_price DECIMAL(10,2) DEFAULT 0,
  groupon_price DECIMAL(10,2) DEFAULT 0, order_price DECIMAL(10,2) DEFAULT 300, actual_price DECIMAL(10,2) DEFAULT 300,
  pay_id VARCHAR(63), ship_sn VARCHAR(63), ship_channel VARCHAR(63), comments SMALLINT DEFAULT 0,
  KEY by_number (order_sn)
) CHARACTER SET utf8mb3;
CREATE TABLE litemall_order_goods (
  id INT AUTO_INCREMENT PRIMARY KEY, order_id INT NOT NULL, goods_id INT NOT NULL, product_id INT NOT NULL, number SMALLINT NOT NULL, deleted TINYINT(1) DEFAULT 0,
  goods_name VARCHAR(127) DEFAULT '{40 bytes}', goods_sn VARCHAR(63) DEFAULT '{7 bytes}', specifications VARCHAR(1023) DEFAULT '{30 bytes}',
  pic_url VARCHAR(255) DEFAULT '{70 bytes}', price DECIMAL(10,2) DEFAULT 100, comment INT DEFAULT 0, add_time DATETIME DEFAULT NOW(), update_time DATETIME DEFAULT NOW(),
  KEY (order_id), KEY (goods_id)
) CHARACTER SET utf8mb4;
CREATE TABLE litemall_goods_product (
  id INT AUTO_INCREMENT PRIMARY KEY, goods_id INT NOT NULL, number INT NOT NULL, deleted TINYINT(1) DEFAULT 0, price DECIMAL(10,2) DEFAULT 100,
  specifications VARCHAR(1023) DEFAULT '{30 bytes}', url VARCHAR(125) DEFAULT '{70 bytes}', add_time DATETIME DEFAULT NOW(), update_time DATETIME DEFAULT NOW()
) CHARACTER SET utf8mb4;
CREATE TABLE litemall_coupon_user (
  id INT AUTO_INCREMENT PRIMARY KEY, user_id INT NOT NULL, coupon_id INT NOT NULL, order_id INT, status SMALLINT, deleted TINYINT(1) DEFAULT 0,
  used_time DATETIME DEFAULT NOW(), start_time DATETIME DEFAULT NOW(), end_time DATETIME DEFAULT NOW(), add_time DATETIME DEFAULT NOW(), update_time DATETIME DEFAULT NOW(),
  KEY by_order (order_id)
) CHARACTER SET utf8mb3;
CREATE TABLE litemall_system (id INT PRIMARY KEY, key_name VARCHAR(255), key_value VARCHAR(255), deleted TINYINT(1));

INSERT INTO litemall_system VALUES (1, 'litemall_order_unpaid', '30', 0);
INSERT INTO litemall_order (id, order_sn, order_status, user_id, add_time, pay_id)
SELECT serial, id, IF(status = 1, 201, 101), member, NOW() - INTERVAL 30 MINUTE, IF(status = 1, '{28 bytes}', NULL) FROM placed;
INSERT INTO litemall_order_goods (order_id, goods_id, product_id, number)
SELECT o.serial, i.sku_id DIV 4, i.sku_id, i.quantity FROM order_items i STRAIGHT_JOIN placed o ON o.id = i.order_id;
INSERT INTO litemall_goods_product (id, goods_id, number) SELECT id, id DIV 4, available FROM skus;
INSERT INTO litemall_coupon_user (id, user_id, coupon_id, order_id, status) SELECT coupon_id, member, coupon_kind, serial, 1 FROM placed WHERE coupon_id IS NOT NULL;
ANALYZE TABLE litemall_order, litemall_order_goods, litemall_goods_product, litemall_coupon_user;

DROP TABLE orders, skus, coupons, order_log;
CREATE VIEW orders AS SELECT order_sn AS id, FIELD(order_status, 101, 201, 103) - 1 AS status, IF(id % 4 = 1, id, NULL) AS coupon_id, pay_id AS payment_id FROM litemall_order;
CREATE VIEW skus AS SELECT id, number AS available FROM litemall_goods_product;
CREATE VIEW coupons AS SELECT id, status AS used FROM litemall_coupon_user;
CREATE VIEW order_log AS SELECT order_sn AS order_id FROM litemall_order WHERE order_status = 103;
