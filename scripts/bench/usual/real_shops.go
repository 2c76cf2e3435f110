package usual

import (
	"fmt"

	"gorm.io/gorm"
)

// These closers do for one order what the shipped recipes do. They read only the columns that they need, skip
// what the order does not have, and take shared rows last and in id order, so they flatter the shops' own code.

// steps runs statements until one fails.
type steps struct {
	tx  *gorm.DB
	err error
}

func (s *steps) exec(statement string, args ...any) {
	if s.err == nil {
		s.err = s.tx.Exec(statement, args...).Error
	}
}

func (s *steps) read(into any, query string, args ...any) {
	if s.err == nil {
		s.err = s.tx.Raw(query, args...).Scan(into).Error
	}
}

// CloseMall closes an order of macrozheng/mall, if it is unpaid.
func CloseMall(tx *gorm.DB, key string) error {
	s := steps{tx: tx}
	var unpaid struct{ ID, MemberID, CouponID, UseIntegration int64 }
	s.read(&unpaid, `SELECT id, member_id, coupon_id, use_integration FROM oms_order
		WHERE order_sn = ? AND status = 0 AND delete_status = 0 AND payment_time IS NULL FOR UPDATE`, key)
	if unpaid.ID == 0 {
		return s.err
	}
	s.exec("UPDATE oms_order SET status = 4 WHERE id = ?", unpaid.ID)
	if unpaid.CouponID != 0 {
		var coupon int64
		s.read(&coupon, "SELECT MIN(id) FROM sms_coupon_history WHERE member_id = ? AND coupon_id = ? AND use_status = 1", unpaid.MemberID, unpaid.CouponID)
		s.exec("UPDATE sms_coupon_history SET use_status = 0, use_time = UTC_TIMESTAMP() + INTERVAL 8 HOUR WHERE id = ?", coupon)
	}
	if unpaid.UseIntegration > 0 {
		s.exec("UPDATE ums_member SET integration = IFNULL(integration, 0) + ? WHERE id = ?", unpaid.UseIntegration, unpaid.MemberID)
	}
	var items []orderItem
	s.read(&items, "SELECT product_sku_id AS sku_id, product_quantity AS quantity FROM oms_order_item WHERE order_id = ? ORDER BY 1", unpaid.ID)
	for _, item := range items {
		s.exec("UPDATE pms_sku_stock SET lock_stock = GREATEST(IFNULL(lock_stock, 0) - ?, 0) WHERE id = ?", item.Quantity, item.SkuID)
	}
	return s.err
}

// CloseLitemall closes an order of linlinjava/litemall, if it is unpaid.
func CloseLitemall(tx *gorm.DB, key string) error {
	s := steps{tx: tx}
	var id int64
	s.read(&id, "SELECT id FROM litemall_order WHERE order_sn = ? AND order_status = 101 AND deleted = 0 FOR UPDATE", key)
	if id == 0 {
		return s.err
	}
	s.exec("UPDATE litemall_order SET order_status = 103, end_time = NOW(), update_time = NOW() WHERE id = ?", id)
	s.exec("UPDATE litemall_coupon_user SET status = 0, update_time = NOW() WHERE order_id = ? AND deleted = 0", id)
	var items []orderItem
	s.read(&items, "SELECT product_id AS sku_id, number AS quantity FROM litemall_order_goods WHERE order_id = ? AND deleted = 0 ORDER BY 1", id)
	for _, item := range items {
		s.exec("UPDATE litemall_goods_product SET number = number + ?, update_time = NOW() WHERE id = ?", item.Quantity, item.SkuID)
	}
	return s.err
}

type ruoyiOrder struct{ ID, UserID, TenantID, CouponID, UsePoint, SeckillActivityID int64 }

// CloseRuoyi closes an order of YunaiV/ruoyi-vue-pro, if it is unpaid. Of the promotions it knows only the flash sale.
func CloseRuoyi(tx *gorm.DB, key string) error {
	s := steps{tx: tx}
	var unpaid ruoyiOrder
	s.read(&unpaid, `SELECT id, user_id, tenant_id, coupon_id, use_point, seckill_activity_id FROM trade_order o
		WHERE id = ? AND status = 0 AND pay_status = 0 AND deleted = 0
		AND NOT EXISTS (SELECT 1 FROM pay_order p WHERE p.id = o.pay_order_id AND p.status = 10 AND p.deleted = 0) FOR UPDATE`, key)
	if unpaid.ID == 0 {
		return s.err
	}
	s.exec("UPDATE trade_order SET status = 40, cancel_type = 10, cancel_time = NOW(), update_time = NOW() WHERE id = ?", unpaid.ID)
	s.exec(`INSERT INTO trade_order_log (user_id, user_type, order_id, before_status, after_status, operate_type, content, tenant_id)
		VALUES (0, 0, ?, 0, 40, 41, '到期未支付，系统自动取消订单', ?)`, unpaid.ID, unpaid.TenantID)
	if unpaid.CouponID > 0 {
		s.exec("UPDATE promotion_coupon SET status = IF(valid_end_time < NOW(), 3, 1) WHERE id = ? AND status = 2 AND deleted = 0", unpaid.CouponID)
	}
	if unpaid.UsePoint > 0 {
		s.exec("UPDATE member_user SET point = IFNULL(point, 0) + ? WHERE id = ? AND deleted = 0", unpaid.UsePoint, unpaid.UserID)
		s.exec(`INSERT INTO member_point_record (user_id, biz_id, biz_type, title, description, point, total_point, tenant_id)
			SELECT id, ?, 12, '订单积分抵扣（整单取消）', ?, ?, point, tenant_id FROM member_user WHERE id = ?`,
			key, fmt.Sprintf("订单取消，退还 %d 积分", unpaid.UsePoint), unpaid.UsePoint, unpaid.UserID)
	}
	s.releaseRuoyiStock(unpaid)
	return s.err
}

func (s *steps) releaseRuoyiStock(unpaid ruoyiOrder) {
	var items []struct{ SkuID, SpuID, Count int64 }
	s.read(&items, "SELECT sku_id, spu_id, count FROM trade_order_item WHERE order_id = ? AND deleted = 0 ORDER BY sku_id", unpaid.ID)
	var total int64
	for _, item := range items {
		total += item.Count
		s.exec("UPDATE product_sku SET stock = stock + ?, sales_count = sales_count - ? WHERE id = ? AND deleted = 0", item.Count, item.Count, item.SkuID)
		if unpaid.SeckillActivityID != 0 {
			s.exec("UPDATE promotion_seckill_product SET stock = stock + ? WHERE activity_id = ? AND sku_id = ? AND deleted = 0", item.Count, unpaid.SeckillActivityID, item.SkuID)
		}
	}
	for _, item := range items {
		s.exec("UPDATE product_spu SET stock = stock + ?, sales_count = sales_count - ? WHERE id = ? AND deleted = 0", item.Count, item.Count, item.SpuID)
	}
	if unpaid.SeckillActivityID != 0 {
		s.exec("UPDATE promotion_seckill_activity SET stock = stock + ? WHERE id = ? AND deleted = 0", total, unpaid.SeckillActivityID)
	}
}
