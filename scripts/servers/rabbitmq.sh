# shellcheck shell=bash
# RabbitMQ nodes with their own epmd and cookie, so that they never meet another broker on the machine.
# A new node turns on every stable feature flag, among them stream_queue, which at-least-once dead-lettering needs.

cluster_nodes=(rabbitmq1 rabbitmq2 rabbitmq3)

rabbitmq_configure() { configure_nodes rabbitmq; }
cluster_configure() { configure_nodes "${cluster_nodes[@]}"; }

# find_rabbitmq sets $prefix and $sbin. It looks past packagers' wrappers, which switch to the system's broker user.
find_rabbitmq() {
	find_server rabbitmq rabbitmq-server rabbitmq-server=4.2 rabbitmq-server
	local script=$prefix/usr/lib/rabbitmq/bin/rabbitmq-server
	[[ -x $script ]] || script=$(use_prefix && command -v rabbitmq-server)
	sbin=$(dirname "$(readlink -f "$script")")
}

configure_nodes() {
	local node epmd_port ports dist_port password urls=() tls_urls=() apis=()
	find_rabbitmq
	password=$(new_password)
	ports=$(free_ports $((1 + 4 * $#)))
	read -ra ports <<<"$ports"
	epmd_port=${ports[0]}
	ports=("${ports[@]:1}")
	new_server epmd
	(umask 277 && new_password >"$home/.erlang.cookie")

	for node in "$@"; do
		new_server "$node"
		dist_port=${ports[3]}
		save_settings prefix sbin epmd_port dist_port
		echo '[rabbitmq_management].' >"$home/enabled_plugins"
		node_config "${ports[@]:0:3}" "$@" >"$home/rabbitmq.conf"
		urls+=("amqp://admin:$password@127.0.0.1:${ports[0]}/")
		tls_urls+=("amqps://admin:$password@127.0.0.1:${ports[1]}/")
		apis+=("http://admin:$password@127.0.0.1:${ports[2]}")
		ports=("${ports[@]:4}")
	done

	publish ORDERTIMEOUT_TEST_AMQP_URL "${urls[0]}"
	publish ORDERTIMEOUT_TEST_RABBITMQ_API "${apis[0]}"
	[[ -z ${certs:-} ]] || publish ORDERTIMEOUT_TEST_AMQPS_URL "${tls_urls[0]}"
	if (($# > 1)); then
		publish ORDERTIMEOUT_TEST_CLUSTER_AMQP_URLS "${urls[*]}"
		publish ORDERTIMEOUT_TEST_CLUSTER_APIS "${apis[*]}"
	fi
	write_rabbitmqadmin "${apis[0]}"
}

# node_config AMQP_PORT TLS_PORT API_PORT NODE...
node_config() {
	cat <<-CONF
		listeners.tcp.1 = 127.0.0.1:$1
		management.tcp.ip = 127.0.0.1
		management.tcp.port = $3
		default_user = admin
		default_pass = $password
		collect_statistics_interval = 1000
		log.console = true
		log.console.level = info
		log.file = false
	CONF
	[[ -z ${certs:-} ]] || cat <<-CONF
		listeners.ssl.1 = 127.0.0.1:$2
		ssl_options.cacertfile = $certs/ca.pem
		ssl_options.certfile = $certs/cert.pem
		ssl_options.keyfile = $certs/key.pem
		ssl_options.verify = verify_peer
		ssl_options.fail_if_no_peer_cert = false
	CONF
	shift 3
	(($# > 1)) || return 0
	echo 'cluster_formation.peer_discovery_backend = classic_config'
	local peer
	for peer in "$@"; do echo "cluster_formation.classic_config.nodes.${peer#rabbitmq} = $peer@localhost"; done
}

# use_node points RabbitMQ's scripts at the node in $home, and away from /etc and /var.
use_node() {
	unset "${!RABBITMQ_@}" NOTIFY_SOCKET
	export HOME=$dir/epmd LC_ALL=C.UTF-8 \
		ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$epmd_port \
		ERL_AFLAGS='-kernel inet_dist_use_interface {127,0,0,1}' ERL_CRASH_DUMP_SECONDS=0 \
		RABBITMQ_NODENAME=${home##*/}@localhost RABBITMQ_DIST_PORT=$dist_port \
		RABBITMQ_CTL_DIST_PORT_MIN=0 RABBITMQ_CTL_DIST_PORT_MAX=0 \
		RABBITMQ_CONF_ENV_FILE=$home/rabbitmq-env.conf RABBITMQ_CONFIG_FILE=$home/rabbitmq.conf \
		RABBITMQ_CONFIG_FILES=$home/conf.d RABBITMQ_ADVANCED_CONFIG_FILE=$home/advanced.config \
		RABBITMQ_ENABLED_PLUGINS_FILE=$home/enabled_plugins RABBITMQ_PLUGINS_DIR=${sbin%/*}/plugins \
		RABBITMQ_MNESIA_BASE=$home/data RABBITMQ_LOG_BASE=$home/data/log
	cd "$home" || exit
}

rabbitmq_launch() {
	use_node
	running "$dir/epmd" || spawn "$dir/epmd" epmd
	await "$dir/epmd" epmd -names
	spawn "$home" "$sbin/rabbitmq-server"
}

rabbitmq_ready() { grep -q 'Server startup complete' "$home/log"; }

# rabbitmq_tool PROGRAM NAME ARGS...
rabbitmq_tool() (
	load_server "$2"
	[[ $kind == rabbitmq ]] || die "$2 is not a RabbitMQ node"
	use_node
	exec "$sbin/$1" "${@:3}"
)
