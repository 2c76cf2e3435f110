#!/usr/bin/env bash
# The main job, end to end. Run it with `make demo`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/demo/stage.sh
source scripts/demo/stage.sh

# With the sweeper off, every close that follows has come through the queues.
export ORDERTIMEOUT_SWEEP_INTERVAL=0
set_stage

echo
bin/demoshop tour

printf '\n$ ordertimeout show 1003\n'
bin/ordertimeout show 1003

# The management API's counts lag by some seconds.
for _ in {1..40}; do
	rabbitmqadmin --format=tsv list queues name consumers | grep -x "$DEMOSHOP_PREFIX.close"$'\t'2 >/dev/null && break
	sleep 0.25
done
printf '\n$ rabbitmqadmin list queues\n'
rabbitmqadmin list queues name consumers messages arguments.x-message-ttl arguments.x-dead-letter-exchange |
	grep -E "^\\+|^\\| +(name |$DEMOSHOP_PREFIX\\.)"

stop_consumers
printf '\nThe consumers drained and exited with status 0.\n'
