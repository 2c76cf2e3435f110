# shellcheck shell=bash
# Redis with its default persistence.

redis_configure() {
	local port password
	find_server redis redis-server redis-server 'redis-server redis-tools'
	port=$(free_ports 1)
	password=$(new_password)
	new_server redis
	save_settings prefix
	cat >"$home/redis.conf" <<-CONF
		bind 127.0.0.1
		port $port
		requirepass $password
		dir $home/data
	CONF
	publish ORDERTIMEOUT_TEST_REDIS_URL "redis://:$password@127.0.0.1:$port/0"
}

redis_launch() {
	mkdir -p "$home/data"
	spawn "$home" redis-server "$home/redis.conf"
}

redis_ready() { grep -q 'Ready to accept connections' "$home/log"; }
