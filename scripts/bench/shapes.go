package main

import (
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const baseSKUs = 1000

type trigger int

const (
	rabbitMQ trigger = iota
	scan
	redisSet
	redisExpiry
)

// workload is the part of a shape that a peer sees too.
type workload struct {
	hot, stringKeys, randomKeys, consecutive, events, gateway, closeURL bool
	trait                                                               *trait
	extraConsumers                                                      int
	// unpaidOneIn, unless it is 0, says that only one order in this many stays unpaid.
	unpaidOneIn int
}

// shape is a workload and a way to run ordertimeout on it.
type shape struct {
	name, title string
	workload
	trigger                                                       trigger
	goInterface, ownDeadlines, singleKeys, plainInserts, discover bool
	// fewRights runs the closers as a user who lacks TRIGGER.
	fewRights bool
	// times is the multiple of the usual design that the drain aims for; 0 leaves the shape out of the drain.
	times    float64
	lateness bool
	// mostOrders, unless it is 0, keeps the drain of a slow shape to some seconds.
	mostOrders int
}

var base = shape{name: "base", title: "base", times: 20, lateness: true}

var shapes = []shape{
	base,
	{name: "hot", title: "3 hot SKUs", hot: true, times: 10},
	{name: "paid", title: "80% paid", unpaidOneIn: 5, times: 10},
	{name: "strings", title: "string keys", stringKeys: true, times: 10},
	{name: "random", title: "random string keys", stringKeys: true, randomKeys: true, times: 10},
	{name: "consecutive", title: "consecutive ids", consecutive: true, times: 10},
	{name: "consumers", title: "4 consumers", extraConsumers: 3, times: 10},
	{name: "go", title: "Go interface", goInterface: true, times: 10},
	{name: "events", title: "events on", events: true, times: 10},
	{name: "deadlines", title: "every deadline different", ownDeadlines: true, times: 10, lateness: true},
	{name: "single", title: "one key a message", singleKeys: true, times: 10},
	{name: "scan", title: "no broker", trigger: scan, times: 20, lateness: true},
	{name: "redis", title: "Redis", trigger: redisSet, times: 10, lateness: true},
	{name: "inserts", title: "timers from plain INSERTs", plainInserts: true, times: 15},
	{name: "step", title: "a step for each order", trait: perOrderStep, times: 10},
	{name: "ledger", title: "a stock ledger", trait: stockLedger, times: 8, mostOrders: 20_000},
	{name: "hot-ledger", title: "a stock ledger, 3 hot SKUs", trait: stockLedger, hot: true, times: 3, mostOrders: 20_000},
	{name: "trigger", title: "a stock trigger, 3 hot SKUs", trait: stockTrigger, hot: true, times: 3, mostOrders: 20_000},
	{name: "call", title: "a stored procedure", trait: procedureCall, times: 2},
	{name: "reading-call", title: "a procedure that reads the stock", trait: readingCall, times: 2, mostOrders: 10_000},
	{name: "unreadable-call", title: "a procedure that we cannot see into", trait: unreadableCall, times: 2, mostOrders: 10_000},
	{name: "hot-call", title: "a procedure that we cannot see into, 3 hot SKUs", hot: true, trait: unreadableCall, times: 2, mostOrders: 10_000},
	{name: "rights", title: "a user without the TRIGGER right", fewRights: true, times: 2, mostOrders: 10_000},
	{name: "gateway", title: "a gateway hook", gateway: true, times: 4, mostOrders: 20_000},
	{name: "url", title: "the shop's own cancel code, by close_url", closeURL: true, times: 1, mostOrders: 5000},
	{name: "mall", title: "mall's recipe, two thirds paid", trait: mall, stringKeys: true, unpaidOneIn: 3, times: 2},
	{name: "litemall", title: "litemall's recipe, two thirds paid", trait: litemall, stringKeys: true, unpaidOneIn: 3, times: 2},
	{name: "ruoyi", title: "ruoyi's recipe, two thirds paid", trait: ruoyi, consecutive: true, unpaidOneIn: 3, times: 2},
	{name: "expiry", title: "Redis with key expiry", trigger: redisExpiry, lateness: true},
}

func shapeNamed(name string) shape {
	return shapes[slices.IndexFunc(shapes, func(sh shape) bool { return sh.name == name })]
}

func (w workload) hasPaid() bool { return w.unpaidOneIn > 0 }

func (w workload) skus() int {
	if w.hot {
		return 3
	}
	return baseSKUs
}

func (w workload) keyType() sampleshop.KeyType {
	if w.stringKeys {
		return sampleshop.StringKeys
	}
	return sampleshop.IntegerKeys
}
