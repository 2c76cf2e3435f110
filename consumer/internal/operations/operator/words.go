package operator

import "github.com/ordertimeout/ordertimeout/shared/timers"

// This file has the words that fit any timeout. Those about buyers and their payments are in words_payment.go.

// Why an order is as it is.
var (
	whyBornOverdue = phrase{
		en: "Its deadline was already %s past when its timer was made, so a clock or a time zone may be wrong. It stays open until you retry it, which closes it, or give it a new deadline.",
		zh: "定时器创建时，截止时间已过去 %s，时钟或时区可能有误。订单会保持开启，直到你重试（即关闭它）或设置新的截止时间。",
	}
	whyParked = phrase{
		en: "Parked, with its stock still held, until you fix the cause and retry it: %s",
		zh: "已搁置，库存仍被占用。请排除原因后重试：%s",
	}
	whyPaused = phrase{
		en: "It is due, but closing is paused. It closes on resume.",
		zh: "已到期，但关单已暂停，恢复后即会关闭。",
	}
	whyObstructed = phrase{en: "Due for %s. %s", zh: "已到期 %s。%s"}
	whyBehind     = phrase{
		en: "Due for %s while other orders close: the consumers are behind, or a transaction has locked its timer.",
		zh: "已到期 %s，而其他订单仍在关闭：消费者处理有积压，或有事务锁住了它的定时器。",
	}
	whyPassedOver = phrase{
		en: "Due for %s, though a consumer is running: a transaction has locked its timer, or its alarm was lost and the sweeper is off.",
		zh: "已到期 %s，但消费者仍在运行：有事务锁住了它的定时器，或到期消息丢失且兜底扫描未开启。",
	}
	whyFailing = phrase{
		en: "Its close is failing (attempt %s; the next %s): %s",
		zh: "关单失败（第 %s 次，%s重试）：%s",
	}
	whyClosingWaits = phrase{
		en: "Its close has begun, but %s. It is looked at again %s.",
		zh: "关单已开始，但%s。%s再次检查。",
	}
	whyPutOff = phrase{
		en: "Put off because %s. It is looked at again %s.",
		zh: "关单已推迟：%s。%s再次检查。",
	}
	whyCancelled      = phrase{en: "Cancelled, and waiting for a consumer to close it.", zh: "已取消，正在等待消费者关单。"}
	whyJustDue        = phrase{en: "It has just fallen due, and is waiting for a consumer to close it.", zh: "刚刚到期，正在等待消费者关单。"}
	whyForgotten      = phrase{en: "Its timer was stopped, and nothing was released.", zh: "定时器已停止，未释放任何资源。"}
	whyClosedByCancel = phrase{en: "Cancelled, then closed and released.", zh: "已取消，订单已关闭，资源已释放。"}

	lookNow = phrase{en: "now", zh: "即将"}
	lookIn  = phrase{en: "in %s", zh: "%s后"}
)

// What keeps the consumers from closing.
var (
	readOnlyServer = phrase{
		en: "MySQL is read-only, so nothing can close. Point ORDERTIMEOUT_MYSQL_DSN at the primary.",
		zh: "MySQL 处于只读状态，无法关单。请将 ORDERTIMEOUT_MYSQL_DSN 指向主库。",
	}
	noHeartbeat = phrase{
		en: "No consumer has sent a heartbeat for this scope. Check that `ordertimeout run` is up and can write to MySQL.",
		zh: "此作用域没有任何消费者发来心跳。请检查 `ordertimeout run` 是否在运行，且能写入 MySQL。",
	}
	scopeUnserved     = phrase{en: "This is about the scope %s, which has no consumer.", zh: "此操作针对作用域 %s，但它没有消费者。"}
	otherScopesServed = phrase{
		en: "These scopes have a consumer: %s. To see one of them, use --scope.",
		zh: "以下作用域有消费者：%s。如需查看，请使用 --scope。",
	}
	consumerReports = phrase{en: "The consumer on %s reports: %s", zh: "%s 上的消费者报告：%s"}
)

// The timeline.
var (
	withTrigger   = phrase{en: "%s (trigger: %s)", zh: "%s（触发方式：%s）"}
	withSameCause = phrase{en: "%s, for the same cause", zh: "%s，原因同上"}
	withAside     = phrase{en: "%s (%s)", zh: "%s（%s）"}
	withDetail    = phrase{en: "%s: %s", zh: "%s：%s"}

	historyTitles = map[timers.HistoryKind]phrase{
		timers.WasScheduled:   {en: "Scheduled", zh: "定时器已创建"},
		timers.WasRescheduled: {en: "Deadline moved", zh: "截止时间已调整"},
		timers.WasReminded:    {en: "Reminder raised", zh: "已发出提醒"},
		timers.WasCancelled:   {en: "Cancelled", zh: "已取消"},
		timers.WasReopened:    {en: "Timer started again", zh: "定时器已重新开启"},
		timers.WasPutOff:      {en: "Close has to wait", zh: "暂时无法关单"},
		timers.WasFailed:      {en: "Close failed", zh: "关单失败"},
		timers.WasParked:      {en: "Parked", zh: "已搁置"},
		timers.WasRetried:     {en: "Retried by an operator", zh: "已人工重试"},

		timers.HistoryKind(timers.Closed):    {en: "Closed and released", zh: "已关单并释放资源"},
		timers.HistoryKind(timers.Forgotten): {en: "Timer stopped", zh: "定时器已停止"},
	}
)

// problemWords name a problem, and say what to do about it.
type problemWords struct{ text, remedy phrase }

var (
	noConsumerTitle  = phrase{en: "No consumer is running", zh: "没有消费者在运行"}
	blockedTitle     = phrase{en: "No consumer is ready", zh: "没有就绪的消费者"}
	someBlockedTitle = phrase{en: "A consumer is not ready", zh: "有消费者未就绪"}
	mismatchTitle    = phrase{en: "%s: %s", zh: "%s：%s"}

	behindProblem = problemWords{
		text:   phrase{en: "Behind by %s", zh: "关单滞后 %s"},
		remedy: phrase{en: "Look at the oldest overdue order: it says why.", zh: "请查看超时最久的订单，其中说明了原因。"},
	}
	parkedProblem = problemWords{
		text:   phrase{en: "Parked orders: %s", zh: "已搁置订单：%s"},
		remedy: phrase{en: "They keep their stock until you fix each one's cause and retry it.", zh: "它们仍占用库存。请排除各自的原因后重试。"},
	}
	bornOverdueProblem = problemWords{
		text: phrase{en: "Timers born overdue: %s", zh: "创建时已超时的定时器：%s"},
		remedy: phrase{
			en: "Check the clock and the time zone with which checkout makes timers. Give each a new deadline, or close them all with: ordertimeout retry --born-overdue",
			zh: "请检查下单时创建定时器所用的时钟和时区。可逐个设置新的截止时间，或全部关闭：ordertimeout retry --born-overdue",
		},
	}
	unservedProblem = problemWords{
		text:   phrase{en: "Timers in the scope %s, which no consumer serves: %s", zh: "作用域 %s 没有消费者，其定时器数：%s"},
		remedy: phrase{en: timers.UnservedRemedy, zh: "请为该作用域运行消费者，或让下单代码在创建定时器时指定 recipe 的作用域。"},
	}
	pausedProblem = problemWords{
		text:   phrase{en: "Paused: nothing is closing", zh: "已暂停：不会关闭任何订单"},
		remedy: phrase{en: "Resume closing once the reason has passed.", zh: "问题解除后请恢复关单。"},
	}
	putOffProblem = problemWords{
		text:   phrase{en: "Orders put off: %s", zh: "已推迟订单：%s"},
		remedy: phrase{en: "They are tried again by themselves. Each says what it waits for.", zh: "它们会自动重试。每个订单都说明了推迟的原因。"},
	}
	eventsProblem = problemWords{
		text:   phrase{en: "Events not delivered: %s", zh: "未送达事件：%s"},
		remedy: phrase{en: "Check the webhook's receiver and the broker.", zh: "请检查 webhook 接收方和消息队列。"},
	}
)
