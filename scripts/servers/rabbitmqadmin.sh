# shellcheck shell=bash
# rabbitmqadmin v1, a Python script inside the management plugin.

# write_rabbitmqadmin API_URL makes that broker the default, so a bare `rabbitmqadmin list queues` reaches no other.
write_rabbitmqadmin() {
	[[ $1 =~ ^(https?)://([^:@/]+):([^@/]*)@([^/]+):([0-9]+)/?$ ]] ||
		die 'ORDERTIMEOUT_TEST_RABBITMQ_API must look like http://user:password@host:port'
	local url=("${BASH_REMATCH[@]}") ssl=False scripts
	[[ ${url[1]} == http ]] || ssl=True
	(
		umask 077
		printf '[default]\nusername = %b\npassword = %b\nhostname = %s\nport = %s\nssl = %s\n' \
			"${url[2]//%/\\x}" "${url[3]//%/\\x}" "${url[4]}" "${url[5]}" "$ssl" | sed 's/%/%%/g' >"$dir/bin/rabbitmqadmin.conf"
	)
	find_rabbitmq
	scripts=("${sbin%/*}"/plugins/rabbitmq_management-*/priv/www/cli/rabbitmqadmin)
	[[ -f ${scripts[0]} ]] || die "the RabbitMQ in ${sbin%/*} has no rabbitmqadmin v1; set SERVERS=conda or SERVERS=debian"
	find_python
	write_launcher "$dir/bin/rabbitmqadmin" python3 "${scripts[0]}" --config "$dir/bin/rabbitmqadmin.conf"
}
