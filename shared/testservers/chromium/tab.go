// Package chromium drives a headless browser for the tests of the dashboard and the demo shop.
package chromium

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// lifetime ends a browser that hangs.
const lifetime = 8 * time.Minute

// Tab is the one tab of a browser. An error in it ends the test.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Point is a place in the window.
type Point struct{ X, Y float64 }

// Start starts a browser that ends with the test.
func Start(t *testing.T, options ...chromedp.ExecAllocatorOption) Tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	ours := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	ctx, cancel := context.WithTimeout(context.Background(), lifetime)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], ours, options)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return Tab{t: t, ctx: ctx}
}

// Context is for the calls of chromedp that a Tab does not wrap.
func (tab Tab) Context() context.Context { return tab.ctx }

// Do runs the steps.
func (tab Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	if err := chromedp.Do(tab.ctx, steps...); err != nil {
		tab.t.Fatal(err)
	}
}

// Click clicks with the mouse.
func (tab Tab) Click(at Point) {
	tab.t.Helper()
	tab.Do(chromedp.MouseClickXY(at.X, at.Y))
}

// Holds reports whether a JavaScript expression is true. While a page is loading it is not.
func (tab Tab) Holds(expression string) bool {
	holds, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
	return holds
}

// Evaluate returns the value of a JavaScript expression. It waits for a promise.
func (tab Tab) Evaluate[T any](expression string) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		tab.t.Fatal(err)
	}
	return value
}
