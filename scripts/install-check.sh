#!/usr/bin/env bash
# Installs the committed HEAD in each way that a user can, from outside the checkout, and closes an order with it.
# Usage: scripts/servers.sh run scripts/install-check.sh
set -euo pipefail

: "${ORDERTIMEOUT_TEST_MYSQL_DSN:?put scripts/servers.sh run before this script}"
module=github.com/ordertimeout/ordertimeout
checkout=$(cd "$(dirname "$0")/.." && pwd)
commit=$(git -C "$checkout" rev-parse HEAD)
work=$(mktemp -d)
database=ot_install_$$
consumer=

clean_up() {
	[[ -z $consumer ]] || { kill "$consumer" && wait "$consumer"; } || true
	mysql -e "DROP DATABASE IF EXISTS $database"
	rm -rf "$work"
}
trap clean_up EXIT

fail() {
	echo "install-check: $*" >&2
	exit 1
}

sql() { mysql --batch --skip-column-names "$database" -e "$1"; }

# closes_order WAY BINARY KEY SCHEDULER... has SCHEDULER set a timer and BINARY close the order.
closes_order() {
	local way=$1 binary=$2 key=$3
	[[ $("$binary" version) == *"commit ${commit:0:12}"* ]] || fail "$way: version does not name the commit"
	"$binary" migrate >/dev/null
	"$binary" check >check.log || fail "$way: $(cat check.log)"
	sql "INSERT INTO orders VALUES ($key, 'unpaid', 1, 2); UPDATE skus SET stock = stock - 2"
	"${@:4}" "$key" >/dev/null
	"$binary" run 2>run.log &
	consumer=$!
	local deadline=$((SECONDS + 60))
	until [[ $(sql "SELECT CONCAT(status, ' ', stock) FROM orders, skus WHERE orders.id = $key") == 'closed 10' ]]; do
		((SECONDS < deadline)) || fail "$way: the order was not closed: $(cat run.log)"
		sleep 0.1
	done
	kill "$consumer"
	wait "$consumer"
	consumer=
	echo "ok: $way: $("$binary" version)"
}

cd "$work"
git init --quiet --bare --initial-branch=main origin.git
git -C origin.git fetch --quiet --update-shallow --no-tags "$checkout" HEAD:main
# Go fetches this one module with git, which is sent to the local URL.
export GOPRIVATE=$module GOBIN=$work/bin GOFLAGS=-trimpath CGO_ENABLED=0 GIT_ALLOW_PROTOCOL=file
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$work/origin.git.insteadOf GIT_CONFIG_VALUE_0=https://$module

mysql -e "CREATE DATABASE $database"
sql "CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(10), sku INT, quantity INT);
	CREATE TABLE skus (id INT PRIMARY KEY, stock INT); INSERT INTO skus VALUES (1, 10)"
cat >recipe.toml <<'RECIPE'
[order]
table  = "orders"
key    = "id"
unpaid = "status = 'unpaid'"
close  = "status = 'closed'"

[[release]]
select = "SELECT id, sku, quantity FROM orders WHERE id IN @keys"
table  = "skus"
key    = "id"
set    = "stock = stock + @amount"
RECIPE
export ORDERTIMEOUT_MYSQL_DSN=${ORDERTIMEOUT_TEST_MYSQL_DSN%/*}/$database ORDERTIMEOUT_RECIPE=$work/recipe.toml
export ORDERTIMEOUT_TIMEOUT=200ms ORDERTIMEOUT_HTTP_ADDR=127.0.0.1:0

go install "$module/consumer/cmd/ordertimeout@$commit"
closes_order 'go install' bin/ordertimeout 1 bin/ordertimeout schedule

mkdir shop
cat >shop/main.go <<'PROGRAM'
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/ordertimeout/ordertimeout/producer"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
)

func main() {
	db, err := gorm.Open(mysql.Open(os.Getenv("ORDERTIMEOUT_MYSQL_DSN")))
	if err != nil {
		log.Fatal(err)
	}
	p, err := producer.New(db, producer.Config{Timeout: 200 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	if err := db.Transaction(func(tx *gorm.DB) error { return p.Schedule(context.Background(), tx, os.Args[1]) }); err != nil {
		log.Fatal(err)
	}
}
PROGRAM
(cd shop && go mod init shop && go get "$module/producer@$commit" && go build -mod=mod -o ../bin/shop .) 2>get.log || fail "go get: $(cat get.log)"
closes_order 'go get' bin/ordertimeout 2 bin/shop

git clone --quiet "file://$work/origin.git" clone
PLATFORMS=$(go env GOOS)/$(go env GOARCH) make --silent -C clone dist >/dev/null
(cd clone/dist && sha256sum --check --quiet SHA256SUMS)
mkdir unpacked
tar -xzf clone/dist/*.tar.gz -C unpacked --strip-components=1
closes_order 'the archive' unpacked/ordertimeout 3 unpacked/ordertimeout schedule
