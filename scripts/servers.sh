#!/usr/bin/env bash
# Private MySQL, RabbitMQ and Redis servers on loopback, for tests, demos and benchmarks.
set -euo pipefail

usage() {
	cat <<'USAGE'
Usage: scripts/servers.sh SUBCOMMAND

  run COMMAND...            start the servers that the environment does not name,
                            run COMMAND, then stop them
  up DIR [--tls CERTS] [mysql] [rabbitmq|cluster] [redis]
                            start servers (by default one of each) and write DIR/env;
                            CERTS is a folder with ca.pem, cert.pem and key.pem
  down DIR                  stop the servers of DIR and delete their data
  kill DIR NAME             kill -9 a server
  stop DIR NAME             shut a server down cleanly
  wipe DIR NAME             kill a server and delete its data; start brings it back empty
  start DIR NAME...         start servers again, on the same ports
  ctl DIR NAME ARGS...      run rabbitmqctl against a node
  queues DIR NAME ARGS...   run rabbitmq-queues against a node

NAME is mysql, redis, rabbitmq, or in a cluster rabbitmq1, rabbitmq2 or rabbitmq3.
SERVERS=debian or SERVERS=conda picks the packages, whatever is installed.
USAGE
}

parts=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/servers
# shellcheck source-path=SCRIPTDIR/servers
{
	source "$parts/packages.sh"
	source "$parts/process.sh"
	source "$parts/mysql.sh"
	source "$parts/rabbitmq.sh"
	source "$parts/rabbitmqadmin.sh"
	source "$parts/redis.sh"
	source "$parts/state.sh"
	source "$parts/run.sh"
}

case ${SERVERS:-} in
'' | debian | conda) ;;
*) die "SERVERS is '$SERVERS'; it must be debian, conda or empty" ;;
esac

case ${1:-}:$# in
help:* | -h:* | --help:*) usage ;;
*:[01] | start:2 | ctl:[23] | queues:[23]) usage >&2 && exit 2 ;;
run:*) run_with_servers "${@:2}" ;;
up:*) use_dir "$2" && up_or_nothing "${@:3}" ;;
down:2) use_dir "$2" && down ;;
kill:3) use_dir "$2" && end_server "$3" KILL ;;
stop:3) use_dir "$2" && end_server "$3" TERM ;;
wipe:3) use_dir "$2" && wipe_server "$3" ;;
start:*) use_dir "$2" && start_servers "${@:3}" ;;
ctl:*) use_dir "$2" && rabbitmq_tool rabbitmqctl "${@:3}" ;;
queues:*) use_dir "$2" && rabbitmq_tool rabbitmq-queues "${@:3}" ;;
*) usage >&2 && exit 2 ;;
esac
