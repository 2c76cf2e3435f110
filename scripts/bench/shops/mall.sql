-- The tables of macrozheng/mall that its recipe touches, with mall's columns and indexes and the two that the recipe asks for.
-- The defaults fill each row to a likely size.
CREATE TABLE oms_order (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, order_sn VARCHAR(64), status INT, delete_status INT NOT NULL DEFAULT 0,
  member_id BIGINT NOT NULL, member_username VARCHAR(64), coupon_id BIGINT, use_integration INT,
  create_time DATETIME, payment_time DATETIME, delivery_time DATETIME, receive_time DATETIME, comment_time DATETIME, modify_time DATETIME,
  total_amount DECIMAL(10,2) DEFAULT 300, pay_amount DECIMAL(10,2) DEFAULT 280, freight_amount DECIMAL(10,2) DEFAULT 0,
  promotion_amount DECIMAL(10,2) DEFAULT 20, integration_amount DECIMAL(10,2) DEFAULT 0, coupon_amount DECIMAL(10,2) DEFAULT 0, discount_amount DECIMAL(10,2) DEFAULT 0,
  pay_type INT DEFAULT 0, source_type INT DEFAULT 1, order_type INT DEFAULT 0, confirm_status INT DEFAULT 0, auto_confirm_day INT DEFAULT 15,
  integration INT DEFAULT 280, growth INT DEFAULT 280, promotion_info VARCHAR(100) DEFAULT '{60 bytes}', note VARCHAR(500),
  delivery_company VARCHAR(64), delivery_sn VARCHAR(64),
  bill_type INT, bill_header VARCHAR(200), bill_content VARCHAR(200), bill_receiver_phone VARCHAR(32), bill_receiver_email VARCHAR(64),
  receiver_name VARCHAR(100) DEFAULT '{9 bytes}', receiver_phone VARCHAR(32) DEFAULT '{11 bytes}', receiver_post_code VARCHAR(32) DEFAULT '{6 bytes}',
  receiver_province VARCHAR(32) DEFAULT '{9 bytes}', receiver_city VARCHAR(32) DEFAULT '{9 bytes}', receiver_region VARCHAR(32) DEFAULT '{9 bytes}',
  receiver_detail_address VARCHAR(200) DEFAULT '{60 bytes}',
  KEY by_number (order_sn)
) CHARACTER SET utf8mb3;
CREATE TABLE oms_order_item (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, order_id BIGINT, order_sn VARCHAR(64), product_sku_id BIGINT, product_quantity INT,
  product_id BIGINT DEFAULT 1, product_category_id BIGINT DEFAULT 1, product_sn VARCHAR(64) DEFAULT '{7 bytes}', product_sku_code VARCHAR(50) DEFAULT '{15 bytes}',
  product_name VARCHAR(200) DEFAULT '{40 bytes}', product_brand VARCHAR(200) DEFAULT '{6 bytes}', product_pic VARCHAR(500) DEFAULT '{90 bytes}',
  product_attr VARCHAR(500) DEFAULT '{70 bytes}', promotion_name VARCHAR(200) DEFAULT '{30 bytes}',
  product_price DECIMAL(10,2) DEFAULT 100, promotion_amount DECIMAL(10,2) DEFAULT 10, coupon_amount DECIMAL(10,2) DEFAULT 0,
  integration_amount DECIMAL(10,2) DEFAULT 0, real_amount DECIMAL(10,2) DEFAULT 90, gift_integration INT DEFAULT 0, gift_growth INT DEFAULT 0,
  KEY by_order (order_id)
) CHARACTER SET utf8mb3;
CREATE TABLE pms_sku_stock (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, stock INT, lock_stock INT, low_stock INT, sale INT, product_id BIGINT DEFAULT 1,
  sku_code VARCHAR(64) DEFAULT '{15 bytes}', price DECIMAL(10,2) DEFAULT 100, promotion_price DECIMAL(10,2),
  pic VARCHAR(255) DEFAULT '{90 bytes}', sp_data VARCHAR(500) DEFAULT '{70 bytes}'
) CHARACTER SET utf8mb3;
CREATE TABLE sms_coupon_history (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, coupon_id BIGINT, member_id BIGINT, use_status INT, use_time DATETIME, create_time DATETIME DEFAULT NOW(),
  coupon_code VARCHAR(64) DEFAULT '{16 bytes}', member_nickname VARCHAR(64) DEFAULT '{9 bytes}', get_type INT DEFAULT 1, order_id BIGINT, order_sn VARCHAR(100),
  KEY (member_id), KEY (coupon_id)
) CHARACTER SET utf8mb3;
CREATE TABLE ums_member (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, username VARCHAR(64) UNIQUE, phone VARCHAR(64) UNIQUE, integration INT, history_integration INT, growth INT, luckey_count INT,
  member_level_id BIGINT DEFAULT 4, status INT DEFAULT 1, source_type INT, create_time DATETIME DEFAULT NOW(), password VARCHAR(64) DEFAULT '{60 bytes}',
  nickname VARCHAR(64) DEFAULT '{9 bytes}', icon VARCHAR(500) DEFAULT '{90 bytes}', gender INT, birthday DATE, city VARCHAR(64), job VARCHAR(100),
  personalized_signature VARCHAR(200)
) CHARACTER SET utf8mb3;
CREATE TABLE oms_order_setting (id BIGINT PRIMARY KEY, normal_order_overtime INT);

INSERT INTO oms_order_setting VALUES (1, 120);
INSERT INTO oms_order (id, order_sn, status, member_id, member_username, coupon_id, use_integration, create_time, payment_time)
SELECT serial, id, status, member, CONCAT('member', member), IF(coupon_id IS NULL, NULL, coupon_kind), points,
  UTC_TIMESTAMP() + INTERVAL 6 HOUR, IF(status = 1, UTC_TIMESTAMP() + INTERVAL 6 HOUR, NULL) FROM placed;
INSERT INTO oms_order_item (order_id, order_sn, product_sku_id, product_quantity)
SELECT o.serial, o.id, i.sku_id, i.quantity FROM order_items i STRAIGHT_JOIN placed o ON o.id = i.order_id;
INSERT INTO pms_sku_stock (id, stock, lock_stock) SELECT id, 1000000, 1000000 - available FROM skus;
INSERT INTO sms_coupon_history (id, coupon_id, member_id, use_status, use_time) SELECT coupon_id, coupon_kind, member, 1, NOW() FROM placed WHERE coupon_id IS NOT NULL;
INSERT INTO ums_member (id, username, phone, integration) SELECT DISTINCT member, CONCAT('member', member), 10000000000 + member, 0 FROM placed;
ANALYZE TABLE oms_order, oms_order_item, pms_sku_stock, sms_coupon_history, ums_member;

DROP TABLE orders, skus, coupons, order_log;
CREATE VIEW orders AS SELECT order_sn AS id, IF(status = 4, 2, status) AS status, IF(coupon_id IS NULL, NULL, id) AS coupon_id, payment_time AS payment_id FROM oms_order;
CREATE VIEW skus AS SELECT id, stock - lock_stock AS available FROM pms_sku_stock;
CREATE VIEW coupons AS SELECT id, use_status AS used FROM sms_coupon_history;
CREATE VIEW order_log AS SELECT id AS order_id FROM orders WHERE status = 2;
