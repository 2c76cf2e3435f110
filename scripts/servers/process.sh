# shellcheck shell=bash
# Starts and ends one background process. Its folder holds its pid and its log.

start_seconds=180

free_ports() { go run "$parts/freeports/main.go" "$1"; }

new_password() { od -An -N12 -tx1 /dev/urandom | tr -d ' \n'; }

# spawn FOLDER COMMAND... gives the process its own session, so that Ctrl-C reaches only its clients.
spawn() {
	local folder=$1
	shift
	[[ ! -f $folder/log ]] || cat "$folder/log" >>"$folder/log.earlier"
	{
		setsid "$@" &
		echo $! >"$folder/pid"
	} </dev/null >"$folder/log" 2>&1
}

# running FOLDER also checks that the process writes to our log, since pids are reused.
running() { [[ -f $1/pid && /proc/$(<"$1/pid")/fd/1 -ef $1/log ]]; }

# await FOLDER COMMAND... waits until the command succeeds, as long as the process lives.
await() {
	local folder=$1 deadline=$((SECONDS + start_seconds))
	shift
	until "$@" &>/dev/null; do
		if ! running "$folder" || ((SECONDS > deadline)); then
			die "${folder##*/} did not start; its log ends:"$'\n'"$(tail -n 30 "$folder/log")"
		fi
		sleep 0.1
	done
}

# end_process FOLDER SIGNAL returns once the process has let go of its ports and files.
end_process() {
	running "$1" || return 0
	local pid deadline=$((SECONDS + start_seconds))
	pid=$(<"$1/pid")
	if [[ $2 == KILL ]]; then kill -KILL -- "-$pid"; else kill "-$2" "$pid"; fi
	while group_lives "$pid"; do
		((SECONDS < deadline)) || die "${1##*/} (pid $pid) did not end on SIG$2"
		sleep 0.05
	done
	rm -f "$1/pid"
}

# Zombies do not count: in a container, nothing may ever reap them.
group_lives() {
	kill -0 -- "-$1" 2>/dev/null &&
		grep -qsE "\) [^ZX] [0-9]+ $1 " /proc/[0-9]*/stat "/proc/$1"/task/*/stat
}
