# shellcheck shell=bash
# Installs programs into the user's cache: no root, no system service, nothing outside the cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ordertimeout

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }

# default_source prints where missing programs come from.
default_source() {
	if have micromamba; then echo conda; else echo debian; fi
}

# install_packages SOURCE NAME PACKAGE... installs once, and sets $prefix to the folder that holds them.
install_packages() {
	local source=$1 name=$2
	shift 2
	prefix=$cache/$source-$name
	installed "$@" && return
	mkdir -p "$cache"
	(
		flock 7
		installed "$@" && exit
		say "installing $* ($source) into $prefix"
		rm -rf "$prefix"
		"install_from_$source" "$@"
		echo "$*" >"$prefix/.packages"
	) 7>"$cache/install.lock"
}

installed() { [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]]; }

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || die "$1 failed:"$'\n'"$output"
}

install_from_conda() {
	have micromamba || die "conda-forge's packages need micromamba, which is not on PATH"
	quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

install_from_go() { GOBIN=$prefix/bin quietly go install "$@"; }

# Unpacks the packages, and those of their dependencies that the system lacks. No maintainer script runs.
install_from_debian() {
	have apt-get || die "cannot install $*: install them yourself, or put micromamba on PATH"
	local apt=$cache/apt package
	rm -rf "$apt/cache"
	mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial" "$prefix"
	cat >"$apt/apt.conf" <<-CONF
		Dir::State::lists "$apt/lists";
		Dir::Cache "$apt/cache";
		Debug::NoLocking "true";
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	CONF
	quietly apt-get -c "$apt/apt.conf" update
	quietly apt-get -c "$apt/apt.conf" install --yes --download-only --reinstall --no-install-recommends "$@"
	for package in "$apt"/cache/archives/*.deb; do
		# The C library has to match the system's loader, so an update to it is left out.
		[[ $package == */libc6_* ]] || dpkg -x "$package" "$prefix"
	done
	rm -rf "$apt/cache"
	# Debian's erl script has its own location written into it.
	if [[ -f $prefix/usr/lib/erlang/bin/erl ]]; then
		sed -i "s|ROOTDIR=/usr/lib/erlang|ROOTDIR='$prefix/usr/lib/erlang'|" "$prefix/usr/lib/erlang/bin/erl"
	fi
}

# use_prefix makes this shell find the programs and libraries of $prefix, which is empty for installed ones.
use_prefix() {
	PATH=$PATH:/usr/sbin
	[[ -n $prefix ]] || return 0
	PATH=$prefix/bin:$prefix/usr/sbin:$prefix/usr/bin:$PATH
	local libraries
	# Debian's programs name the last two folders by their absolute paths.
	for libraries in "$prefix"/{usr/,}lib/*-linux-gnu{,/pulseaudio,/systemd}; do
		if [[ -d $libraries ]]; then
			export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
		fi
	done
}

# write_launcher FILE PROGRAM ARGS... writes a script that runs a program of $prefix,
# so that the prefix's libraries stay out of every other program's way.
write_launcher() {
	local file=$1
	shift
	mkdir -p "${file%/*}"
	(
		use_prefix
		echo '#!/usr/bin/env bash'
		[[ -z ${LD_LIBRARY_PATH:-} ]] || printf 'export LD_LIBRARY_PATH=%q\n' "$LD_LIBRARY_PATH"
		program=$(command -v "$1") || die "$1 is not in ${prefix:-PATH}"
		echo "exec$(printf ' %q' "$program" "${@:2}") \"\$@\""
	) >"$file.$$"
	chmod +x "$file.$$"
	mv "$file.$$" "$file"
}

# find_server NAME PROGRAMS CONDA_PACKAGES DEBIAN_PACKAGES sets $prefix for a server.
# Any one of PROGRAMS shows that it is installed.
find_server() {
	local program source=${SERVERS:-$(default_source)} packages
	prefix=
	for program in $2; do
		if [[ -z ${SERVERS:-} ]] && PATH=$PATH:/usr/sbin have "$program"; then return; fi
	done
	if [[ $source == conda ]]; then read -ra packages <<<"$3"; else read -ra packages <<<"$4"; fi
	install_packages "$source" "$1" "${packages[@]}"
}

# find_python sets $prefix for python3.
find_python() {
	prefix=
	have python3 || SERVERS='' find_server python python3 python python3
}
