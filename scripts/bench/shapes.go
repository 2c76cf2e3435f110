package main

import "github.com/ordertimeout/ordertimeout/shared/sampleshop"

const (
	baseSKUs = 1000
	// In the paid shape, one order in this many stays unpaid.
	unpaidOneIn = 5
)

type trigger int

const (
	rabbitMQ trigger = iota
	scan
	redisSet
	redisExpiry
)

// workload is the part of a shape that a peer sees too.
type workload struct {
	hot, paid, stringKeys, randomKeys, scattered, events bool
	extraConsumers                                       int
}

// shape is a workload and a way to run ordertimeout on it.
type shape struct {
	name, title string
	workload
	trigger                               trigger
	goInterface, ownDeadlines, singleKeys bool
	// times is the multiple of the usual design that the drain aims for; 0 leaves the shape out of the drain.
	times    float64
	lateness bool
}

var base = shape{name: "base", title: "base", times: 20, lateness: true}

var shapes = []shape{
	base,
	{name: "hot", title: "3 hot SKUs", workload: workload{hot: true}, times: 10},
	{name: "paid", title: "80% paid", workload: workload{paid: true}, times: 10},
	{name: "strings", title: "string keys", workload: workload{stringKeys: true}, times: 10},
	{name: "random", title: "random string keys", workload: workload{stringKeys: true, randomKeys: true}, times: 10},
	{name: "scattered", title: "scattered 64-bit keys", workload: workload{scattered: true}, times: 10},
	{name: "consumers", title: "4 consumers", workload: workload{extraConsumers: 3}, times: 10},
	{name: "go", title: "Go interface", goInterface: true, times: 10},
	{name: "events", title: "events on", workload: workload{events: true}, times: 10},
	{name: "deadlines", title: "every deadline different", ownDeadlines: true, times: 10, lateness: true},
	{name: "single", title: "one key a message", singleKeys: true, times: 10},
	{name: "scan", title: "no broker", trigger: scan, times: 20, lateness: true},
	{name: "redis", title: "Redis", trigger: redisSet, times: 10, lateness: true},
	{name: "expiry", title: "Redis with key expiry", trigger: redisExpiry, lateness: true},
}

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
