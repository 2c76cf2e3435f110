# shellcheck shell=bash
# Runs one command with servers around it.

run_with_servers() {
	local kinds=()
	[[ -n ${ORDERTIMEOUT_TEST_MYSQL_DSN:-} ]] || kinds+=(mysql)
	[[ -n ${ORDERTIMEOUT_TEST_AMQP_URL:-}${ORDERTIMEOUT_TEST_RABBITMQ_API:-} ]] || kinds+=(rabbitmq)
	[[ -n ${ORDERTIMEOUT_TEST_REDIS_URL:-} ]] || kinds+=(redis)

	use_dir "$(mktemp -d -t ordertimeout.XXXXXX)"
	new_state
	trap 'trap "" INT TERM HUP PIPE; down' EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP
	up "${kinds[@]}"
	[[ -z ${ORDERTIMEOUT_TEST_RABBITMQ_API:-} ]] || write_rabbitmqadmin "$ORDERTIMEOUT_TEST_RABBITMQ_API"
	# shellcheck source=/dev/null
	source "$dir/env"
	run_to_the_end "$@"
}

# The servers outlive the command, so that it can clean up after a signal.
run_to_the_end() {
	# A background command starts with Ctrl-C ignored and no input; give both back.
	env --default-signal=INT,QUIT -- "$@" <&0 &
	local child=$! status interrupted=yes
	# The terminal sends Ctrl-C to the command itself. A trap could lose the status of one that ends just then.
	trap '' INT
	trap 'interrupted=yes; kill -TERM "$child" 2>/dev/null || true' TERM HUP
	while [[ -n $interrupted ]]; do
		interrupted='' status=0
		wait "$child" || status=$?
	done
	exit "$status"
}
