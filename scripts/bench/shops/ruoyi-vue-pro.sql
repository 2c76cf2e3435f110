-- The tables of YunaiV/ruoyi-vue-pro that its recipe touches, with the indexes that the recipe asks for. The columns are those of
-- ruoyi's test schemas, which have no index but the primary key and leave the length of most text open.
-- The defaults fill each row to a likely size, and "common" in braces stands for the columns that every table has.
CREATE TABLE trade_order (
  no VARCHAR(32), type INT NOT NULL, status INT NOT NULL, user_id BIGINT NOT NULL, pay_status BIT(1) NOT NULL, pay_order_id BIGINT, coupon_id BIGINT NOT NULL, use_point INT,
  seckill_activity_id BIGINT, bargain_activity_id BIGINT, bargain_record_id BIGINT, point_activity_id BIGINT,
  combination_activity_id BIGINT, combination_head_id BIGINT, combination_record_id BIGINT,
  cancel_type INT, cancel_time DATETIME, pay_time DATETIME, finish_time DATETIME, delivery_time DATETIME, receive_time DATETIME,
  terminal INT DEFAULT 10, user_ip VARCHAR(30) DEFAULT '{14 bytes}', user_remark VARCHAR(200), remark VARCHAR(200), product_count INT DEFAULT 3,
  comment_status BIT(1) DEFAULT 0, brokerage_user_id BIGINT, pay_channel_code VARCHAR(16),
  total_price INT DEFAULT 30000, order_price INT DEFAULT 30000, pay_price INT DEFAULT 30000, discount_price INT DEFAULT 0, delivery_price INT DEFAULT 0,
  adjust_price INT DEFAULT 0, coupon_price INT DEFAULT 0, point_price INT DEFAULT 0, vip_price INT DEFAULT 0, give_point INT DEFAULT 0, give_coupons_map VARCHAR(255),
  delivery_type INT DEFAULT 1, delivery_template_id BIGINT, logistics_id BIGINT, logistics_no VARCHAR(64), pick_up_store_id BIGINT, pick_up_verify_code VARCHAR(64),
  receiver_name VARCHAR(20) DEFAULT '{9 bytes}', receiver_mobile VARCHAR(20) DEFAULT '{11 bytes}', receiver_area_id INT DEFAULT 1, receiver_post_code INT,
  receiver_detail_address VARCHAR(255) DEFAULT '{60 bytes}', refund_status INT DEFAULT 0, refund_price INT DEFAULT 0, refund_point INT DEFAULT 0, after_sale_status INT, {common});
CREATE TABLE trade_order_item (
  order_id BIGINT NOT NULL, user_id BIGINT NOT NULL, spu_id BIGINT NOT NULL, sku_id BIGINT NOT NULL, count INT NOT NULL, use_point INT, cart_id INT,
  spu_name VARCHAR(255) DEFAULT '{40 bytes}', properties VARCHAR(512) DEFAULT '{150 bytes}', pic_url VARCHAR(256) DEFAULT '{90 bytes}', comment_status BIT(1) DEFAULT 0,
  price INT DEFAULT 10000, pay_price INT DEFAULT 10000, discount_price INT DEFAULT 0, delivery_price INT DEFAULT 0, adjust_price INT DEFAULT 0, coupon_price INT DEFAULT 0,
  point_price INT DEFAULT 0, vip_price INT DEFAULT 0, give_point INT DEFAULT 0, after_sale_id BIGINT, after_sale_status INT DEFAULT 0, {common}, KEY by_order (order_id));
CREATE TABLE pay_order (
  status TINYINT NOT NULL, merchant_order_id VARCHAR(64), no VARCHAR(64), app_id BIGINT DEFAULT 1, extension_id BIGINT, user_id BIGINT, user_type TINYINT,
  subject VARCHAR(32) DEFAULT '{32 bytes}', body VARCHAR(128) DEFAULT '{40 bytes}', notify_url VARCHAR(1024) DEFAULT '{60 bytes}', user_ip VARCHAR(50) DEFAULT '{14 bytes}',
  price BIGINT DEFAULT 30000, refund_price BIGINT DEFAULT 0, expire_time DATETIME DEFAULT NOW(), success_time DATETIME, notify_time DATETIME,
  channel_id BIGINT, channel_code VARCHAR(32), channel_fee_rate DOUBLE DEFAULT 0, channel_fee_price BIGINT DEFAULT 0, channel_user_id VARCHAR(255), channel_order_no VARCHAR(64), {common});
CREATE TABLE product_sku (
  spu_id BIGINT NOT NULL, stock INT, sales_count INT, properties VARCHAR(512) DEFAULT '{150 bytes}', pic_url VARCHAR(256) DEFAULT '{90 bytes}', bar_code VARCHAR(64),
  price INT DEFAULT 10000, market_price INT DEFAULT 10000, cost_price INT DEFAULT 5000, weight DOUBLE DEFAULT 1, volume DOUBLE DEFAULT 1,
  sub_commission_first_price INT, sub_commission_second_price INT, {common});
CREATE TABLE product_spu (
  stock INT NOT NULL, sales_count INT, virtual_sales_count INT DEFAULT 0, browse_count INT DEFAULT 0, name VARCHAR(128) DEFAULT '{40 bytes}',
  keyword VARCHAR(256) DEFAULT '{20 bytes}', introduction VARCHAR(256) DEFAULT '{90 bytes}', description TEXT, bar_code VARCHAR(64),
  pic_url VARCHAR(256) DEFAULT '{90 bytes}', slider_pic_urls VARCHAR(2000) DEFAULT '{450 bytes}', video_url VARCHAR(256),
  category_id BIGINT DEFAULT 1, brand_id INT DEFAULT 1, delivery_template_id BIGINT DEFAULT 1, unit TINYINT DEFAULT 1, sort INT DEFAULT 0, status TINYINT DEFAULT 0,
  price INT DEFAULT 10000, market_price INT DEFAULT 10000, cost_price INT DEFAULT 5000, give_integral INT DEFAULT 0, give_coupon_template_ids VARCHAR(512),
  spec_type BIT(1) DEFAULT 1, sub_commission_type BIT(1) DEFAULT 0, activity_orders VARCHAR(16), recommend_hot BIT(1) DEFAULT 0, recommend_benefit BIT(1) DEFAULT 0,
  recommend_best BIT(1) DEFAULT 0, recommend_new BIT(1) DEFAULT 0, recommend_good BIT(1) DEFAULT 0, {common});
CREATE TABLE promotion_coupon (
  template_id BIGINT, user_id BIGINT, status INT NOT NULL, use_order_id BIGINT, use_time DATETIME DEFAULT NOW(), valid_start_time DATETIME DEFAULT NOW(), valid_end_time DATETIME,
  name VARCHAR(50) DEFAULT '{20 bytes}', take_type INT DEFAULT 1, use_price INT DEFAULT 0, product_scope INT DEFAULT 1, product_scope_values VARCHAR(500),
  discount_type INT DEFAULT 1, discount_percent INT, discount_price INT DEFAULT 500, discount_limit_price INT, {common});
CREATE TABLE member_user (
  point INT, mobile VARCHAR(11) DEFAULT '{11 bytes}', email VARCHAR(50), password VARCHAR(100) DEFAULT '{60 bytes}', status TINYINT DEFAULT 0,
  nickname VARCHAR(30) DEFAULT '{9 bytes}', name VARCHAR(30), avatar VARCHAR(255) DEFAULT '{90 bytes}', sex TINYINT, birthday DATETIME, area_id INT, mark VARCHAR(255),
  register_ip VARCHAR(32) DEFAULT '{14 bytes}', register_terminal TINYINT, login_ip VARCHAR(50) DEFAULT '{14 bytes}', login_date DATETIME DEFAULT NOW(),
  tag_ids VARCHAR(255), level_id BIGINT, experience BIGINT, group_id BIGINT, {common});
CREATE TABLE member_point_record (
  user_id BIGINT, biz_id VARCHAR(255), biz_type TINYINT, title VARCHAR(255), description VARCHAR(5000), point INT, total_point INT, {common});
CREATE TABLE trade_order_log (
  user_id BIGINT, user_type TINYINT, order_id BIGINT, before_status TINYINT, after_status TINYINT, operate_type TINYINT, content VARCHAR(2000), {common});
-- Of the promotions' tables, only the columns that the recipe uses.
CREATE TABLE promotion_seckill_activity (stock INT, {common});
CREATE TABLE promotion_bargain_activity LIKE promotion_seckill_activity;
CREATE TABLE promotion_point_activity LIKE promotion_seckill_activity;
CREATE TABLE promotion_seckill_product (activity_id BIGINT, sku_id BIGINT, stock INT, {common}, KEY by_activity (activity_id, sku_id));
CREATE TABLE promotion_point_product LIKE promotion_seckill_product;

-- Every seventh order is in one flash sale. The other promotions have no orders.
INSERT INTO trade_order (id, no, type, seckill_activity_id, status, pay_status, pay_order_id, user_id, coupon_id, use_point, create_time)
SELECT id, CONCAT('o202701040', id), serial % 7 = 0, IF(serial % 7 = 0, 1, NULL), 10 * status, status, serial, member, IFNULL(coupon_id, 0), points,
  NOW() - INTERVAL 2 HOUR FROM placed;
INSERT INTO trade_order_item (order_id, user_id, spu_id, sku_id, count, use_point)
SELECT o.id, o.member, 1 + i.sku_id DIV 4, i.sku_id, i.quantity, o.points / 2 FROM order_items i STRAIGHT_JOIN placed o ON o.id = i.order_id;
INSERT INTO pay_order (id, status, merchant_order_id) SELECT serial, 10 * status, id FROM placed;
INSERT INTO product_sku (id, spu_id, stock, sales_count) SELECT id, 1 + id DIV 4, available, 1000000 - available FROM skus;
INSERT INTO product_spu (id, stock, sales_count, description) SELECT spu_id, SUM(stock), SUM(sales_count), '{1500 bytes}' FROM product_sku GROUP BY spu_id;
INSERT INTO promotion_coupon (id, template_id, user_id, status, use_order_id, valid_end_time)
SELECT coupon_id, coupon_kind, member, 2, id, NOW() + INTERVAL 1 DAY FROM placed WHERE coupon_id IS NOT NULL;
INSERT INTO member_user (id, point) SELECT DISTINCT member, 0 FROM placed;
INSERT INTO promotion_seckill_activity (id, stock) VALUES (1, 0);
INSERT INTO promotion_seckill_product (id, activity_id, sku_id, stock) SELECT id, 1, id, 0 FROM skus;
ANALYZE TABLE trade_order, trade_order_item, pay_order, product_sku, product_spu, promotion_coupon, member_user, promotion_seckill_product;

DROP TABLE orders, skus, coupons, order_log;
CREATE VIEW orders AS SELECT id, FIELD(status, 0, 10, 40) - 1 AS status, NULLIF(coupon_id, 0) AS coupon_id, IF(pay_status = 1, pay_order_id, NULL) AS payment_id FROM trade_order;
CREATE VIEW skus AS SELECT id, stock AS available FROM product_sku;
CREATE VIEW coupons AS SELECT id, status - 1 AS used FROM promotion_coupon;
CREATE VIEW order_log AS SELECT order_id FROM trade_order_log;
