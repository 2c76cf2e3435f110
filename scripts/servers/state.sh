# shellcheck shell=bash
# The state folder: DIR/env, DIR/bin, and for each server DIR/NAME/{settings,data,log,pid}.
# Each kind of server provides KIND_configure, KIND_launch and KIND_ready.

use_dir() {
	dir=$(realpath -m "$1")
	# The servers' own start-up scripts split paths at spaces and expand patterns.
	[[ $dir =~ ^[[:alnum:]/._+@-]+$ ]] || die "'$dir' may hold only letters, digits and / . _ + @ -"
}

# new_server NAME sets $home to a new folder for it.
new_server() {
	home=$dir/$1
	mkdir -m 700 "$home"
	touch "$home/settings"
}

# save_settings VARIABLE... keeps variables for later subcommands.
save_settings() {
	local name
	for name in "$@"; do printf '%s=%q\n' "$name" "${!name}"; done >"$home/settings"
}

# load_server NAME sets $home, $kind and the saved settings.
load_server() {
	home=$dir/$1
	[[ $1 =~ ^(mysql|redis|rabbitmq[123]?)$ && -f $home/settings ]] || die "$dir has no server named '$1'"
	kind=${1%[123]}
	# shellcheck source=/dev/null
	source "$home/settings"
	use_prefix
}

publish() { printf 'export %s=%q\n' "$1" "$2" >>"$dir/env"; }

new_state() {
	[[ ! -e $dir/env ]] || die "$dir is in use; run 'down $dir' first"
	[[ ! -d $dir || -z $(find "$dir" -mindepth 1 -maxdepth 1 -regextype egrep \
		-regex '.*/(bin|epmd|mysql|redis|rabbitmq[123]?)') ]] || die "$dir holds other files; use an empty folder"
	mkdir -p "$dir/bin"
	(umask 077 && echo "export PATH=$dir/bin:\$PATH" >"$dir/env")
	[[ -z ${SERVERS:-} ]] || publish SERVERS "$SERVERS"
}

# up KIND... configures the servers, then starts them side by side.
up() {
	local kind names=()
	for kind in "$@"; do
		"${kind}_configure"
		if [[ $kind == cluster ]]; then names+=("${cluster_nodes[@]}"); else names+=("$kind"); fi
	done
	((${#names[@]})) || return 0
	say "starting ${names[*]} in $dir"
	start_servers "${names[@]}"
	if [[ " $* " == *" cluster "* ]]; then
		quietly rabbitmq_tool rabbitmqctl rabbitmq1 await_online_nodes "${#cluster_nodes[@]}"
	fi
}

# up_or_nothing [--tls CERTS] [KIND...] leaves nothing running if any server fails to start.
up_or_nothing() {
	local kinds=() file
	while (($#)); do
		case $1 in
		--tls)
			for file in ca.pem cert.pem key.pem; do
				[[ -r ${2:-}/$file ]] || die "--tls needs a folder with a readable $file"
			done
			certs=$(realpath "$2")
			shift
			;;
		mysql | rabbitmq | cluster | redis)
			[[ " ${kinds[*]/cluster/rabbitmq} " != *" ${1/cluster/rabbitmq} "* ]] || die "'$1' repeats a kind of server"
			kinds+=("$1")
			;;
		*) die "unknown server '$1'; use mysql, rabbitmq, cluster or redis" ;;
		esac
		shift
	done
	((${#kinds[@]})) || kinds=(mysql rabbitmq redis)
	new_state
	trap down EXIT
	up "${kinds[@]}"
	trap - EXIT
}

start_servers() {
	local name
	for name in "$@"; do
		(
			load_server "$name"
			running "$home" || "${kind}_launch"
		)
	done
	for name in "$@"; do
		(
			load_server "$name"
			await "$home" "${kind}_ready"
		)
	done
}

end_server() {
	load_server "$1"
	end_process "$home" "$2"
}

wipe_server() {
	end_server "$1" KILL
	rm -rf "$home/data"
}

# down deletes only what up made.
down() {
	grep -qsxF "export PATH=$dir/bin:\$PATH" "$dir/env" || die "$dir holds no servers"
	local folder
	for folder in "$dir"/{mysql,redis,rabbitmq,rabbitmq[123],epmd}; do
		[[ -f $folder/settings ]] || continue
		end_process "$folder" KILL
		rm -rf "$folder"
	done
	rm -rf "${dir:?}/bin" "$dir/env"
	rmdir --ignore-fail-on-non-empty "$dir"
}
