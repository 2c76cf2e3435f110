# shellcheck shell=bash
# Sets the stage for the demo shop: its database, two consumers, and their removal at exit.
# It expects the servers of `scripts/servers.sh run`.

for variable in "${!ORDERTIMEOUT_@}"; do
	[[ $variable == ORDERTIMEOUT_TEST_* ]] || unset "$variable"
done

work=$(mktemp -d -t ordertimeout-demo.XXXXXX)
name=ordertimeout_demo_$(od -An -N4 -tx1 /dev/urandom | tr -d ' \n')
read -r shop_port first_port second_port < <(go run ./scripts/servers/freeports 3)
consumers=()

export DEMOSHOP_MYSQL_DSN=$ORDERTIMEOUT_TEST_MYSQL_DSN DEMOSHOP_DATABASE=$name
export DEMOSHOP_AMQP_URL=$ORDERTIMEOUT_TEST_AMQP_URL DEMOSHOP_PREFIX=${DEMO_PREFIX:-$name} DEMOSHOP_ADDR=127.0.0.1:$shop_port
DEMOSHOP_SECRET=whsec_$(head -c 32 /dev/urandom | base64)
export DEMOSHOP_SECRET

# The database's name goes between the DSN's last slash and its options.
dsn_tail=${DEMOSHOP_MYSQL_DSN##*/}
export ORDERTIMEOUT_MYSQL_DSN=${DEMOSHOP_MYSQL_DSN%/*}/$name${dsn_tail#"${dsn_tail%%\?*}"}
export ORDERTIMEOUT_AMQP_URL=$DEMOSHOP_AMQP_URL ORDERTIMEOUT_PREFIX=$DEMOSHOP_PREFIX ORDERTIMEOUT_RECIPE=$work/recipe.toml
export ORDERTIMEOUT_WEBHOOK_URL=http://$DEMOSHOP_ADDR/events ORDERTIMEOUT_WEBHOOK_SECRET=$DEMOSHOP_SECRET

# ours KIND prints the names of the demo's queues or exchanges.
ours() { rabbitmqadmin --format=tsv list "$1" name | grep "^$DEMOSHOP_PREFIX\\." || true; }

stop_consumers() {
	local pid status=0
	for pid in "${consumers[@]}"; do kill -TERM "$pid" 2>/dev/null || true; done
	for pid in "${consumers[@]}"; do wait "$pid" || status=$?; done
	consumers=()
	return "$status"
}

clear_stage() {
	local status=$? kind item
	trap '' INT TERM
	stop_consumers || true
	((status == 0 || status >= 128)) || cat "$work"/*.log >&2 || true
	bin/demoshop drop || true
	if [[ -z ${DEMO_PREFIX:-} ]]; then
		for kind in queue exchange; do
			for item in $(ours "${kind}s"); do rabbitmqadmin --quiet delete "$kind" "name=$item" || true; done
		done
	fi
	rm -rf "$work"
}
trap clear_stage EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

is_ready() {
	local answer
	{ printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && read -r answer <&3; } 3<>"/dev/tcp/127.0.0.1/$1" && [[ $answer == *' 200 '* ]]
} 2>/dev/null

set_stage() {
	local port deadline=$((SECONDS + 60))
	bin/demoshop setup >"$ORDERTIMEOUT_RECIPE"
	bin/ordertimeout migrate
	for port in "$first_port" "$second_port"; do
		ORDERTIMEOUT_HTTP_ADDR=127.0.0.1:$port bin/ordertimeout run >"$work/$port.log" 2>&1 &
		consumers+=($!)
		until is_ready "$port"; do
			if ! kill -0 $! 2>/dev/null || ((SECONDS > deadline)); then
				echo 'A consumer did not become ready.' >&2
				return 1
			fi
			sleep 0.1
		done
	done
	echo 'Two consumers are running.'
}
