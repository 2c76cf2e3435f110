package api_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const exampleRecipe = "[order]\ntable = 'orders'\nkey = 'id'\nunpaid = 'status = 0'\npaid = 'status = 1'\nclose_url = '%s/close'"

var exampleSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))

func mysqlOf(s *shoptest.Shop) *mysql.Config {
	s.T.Helper()
	config, err := mysql.ParseDSN(s.DSN)
	s.Must(err)
	return config
}

func exampleFolder(s *shoptest.Shop, language string) string {
	root, err := testservers.RepositoryRoot()
	s.Must(err)
	return filepath.Join(root, "deploy", language)
}

func TestThePHPShop(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	server := exec.Command("php", "-S", "127.0.0.1:0", "testdata/shop.php")
	server.Env = append(os.Environ(), "EXAMPLE="+exampleFolder(s, "php"))
	runExample(startExample(s, server))
}

func TestTheJavaShop(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	classes := t.TempDir()
	compile := exec.Command("spring-javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, "-sourcepath", exampleFolder(s, "java"), "testdata/Server.java")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	server := exec.Command("spring-java", "-XX:TieredStopAtLevel=1", "Server")
	server.Dir = classes
	runExample(startExample(s, server))
}

// exampleShop is a shop from deploy/, serving HTTP.
type exampleShop struct {
	*shoptest.Shop
	url string
}

var exampleStarted = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\)? started`)

func startExample(s *shoptest.Shop, server *exec.Cmd) exampleShop {
	s.Exec("CREATE TABLE mail_queue (event_id VARCHAR(64) PRIMARY KEY, template VARCHAR(64), order_id VARCHAR(128))")
	db := mysqlOf(s)
	host, port, err := net.SplitHostPort(db.Addr)
	s.Must(err)
	server.Env = append(server.Environ(), "DB_HOST="+host, "DB_PORT="+port, "DB_NAME="+db.DBName, "DB_USER="+db.User, "DB_PASSWORD="+db.Passwd, "SECRET="+exampleSecret)
	output := new(shoptest.Process)
	server.Stderr = output
	s.Must(server.Start())
	s.T.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if s.T.Failed() {
			s.T.Log(output.Log())
		}
	})
	testservers.Eventually(s.T, "the shop to listen", func() bool { return exampleStarted.MatchString(output.Log()) })
	return exampleShop{Shop: s, url: exampleStarted.FindStringSubmatch(output.Log())[1]}
}

func (e exampleShop) post(path string, header http.Header, body string, want int) {
	e.T.Helper()
	request, err := http.NewRequestWithContext(e.T.Context(), http.MethodPost, e.url+path, strings.NewReader(body))
	if err != nil {
		e.T.Error(err)
		return
	}
	request.Header = header
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		e.T.Error(err)
		return
	}
	defer response.Body.Close()
	equal(e.T, "the status of "+path, response.StatusCode, want)
}

func (e exampleShop) visit(path string, want int) {
	e.T.Helper()
	e.post(path, http.Header{}, "", want)
}

func (e exampleShop) signed(body string, at time.Time) http.Header {
	signer, err := standardwebhooks.NewWebhook(exampleSecret)
	e.Must(err)
	signature, err := signer.Sign("id", at, []byte(body))
	e.Must(err)
	return http.Header{"Webhook-Id": {"id"}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {"v1,b2xk " + signature}}
}

func runExample(e exampleShop) {
	t := e.T
	// Checkout and the callback need no running consumer.
	e.visit("/checkout/1/2/3600", http.StatusOK)
	e.visit("/checkout/2/3/1", http.StatusOK)
	e.visit("/checkout/3/2000000/3600", http.StatusInternalServerError)
	e.visit("/checkout/4/1/0", http.StatusInternalServerError)
	e.visit("/checkout/5/1/3600", http.StatusOK)
	equal(t, "orders", e.Count("SELECT COUNT(*) FROM orders"), 3)
	e.visit("/paid/1/good", http.StatusOK)

	c := serve(e.Shop, "RECIPE="+shoptest.WriteFile(t, fmt.Sprintf(exampleRecipe, e.url)), "WEBHOOK_URL="+e.url+"/event", "WEBHOOK_SECRET="+exampleSecret)
	e.Await(timers.Closed, "2")
	var twins sync.WaitGroup
	for range 3 {
		for _, path := range []string{"/paid/1/good", "/paid/1/second", "/paid/2/late"} {
			twins.Go(func() { e.visit(path, http.StatusOK) })
		}
	}
	twins.Wait()
	testservers.Eventually(t, "the events to arrive", func() bool {
		return e.Count("SELECT COUNT(*) FROM mail_queue WHERE template IN ('order.closed', 'order.refund_due')") == 3
	})
	var due []string
	for _, refund := range c.get[operator.RefundPage]("GET /v1/refunds", "").Refunds {
		due = append(due, strings.Join([]string{refund.PaymentID, refund.Reason, refund.Amount, refund.Currency, refund.Channel}, " "))
	}
	equal(t, "refunds", strings.Join(due, ", "), "second paid_twice 12.50 CNY wechat, late closed 12.50 CNY wechat")
	equal(t, "the paid order's timer", e.Timer("1").State, timers.Paid)

	// A repeated close, or one for a paid order, gives nothing back.
	for _, body := range []string{`{"key":"1"}`, `{"key":"2"}`} {
		e.post("/close", e.signed(body, time.Now()), body, http.StatusOK)
	}
	const unpaid = `{"key":"5"}`
	e.post("/close", http.Header{}, unpaid, http.StatusUnauthorized)
	e.post("/close", e.signed(`{"key":"2"}`, time.Now()), unpaid, http.StatusUnauthorized)
	e.post("/close", e.signed(unpaid, time.Now().Add(-time.Hour)), unpaid, http.StatusUnauthorized)
	e.post("/event", http.Header{}, unpaid, http.StatusUnauthorized)
	e.CheckBooks(1)
}
