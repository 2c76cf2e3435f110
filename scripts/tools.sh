#!/usr/bin/env bash
# The programs that linting and tests need beside the servers. Missing ones are installed into the user's cache.
set -euo pipefail

usage() {
	cat <<'USAGE'
Usage: scripts/tools.sh lint COMMAND...   run COMMAND with the linters on PATH
       scripts/tools.sh test COMMAND...   run COMMAND with the programs that tests call on PATH
       scripts/tools.sh env               print an export line that puts all of them on PATH
USAGE
}

# shellcheck source=SCRIPTDIR/servers/packages.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/servers/packages.sh"

lint_tools=(golangci-lint shellcheck)
test_tools=(gcc promtool kustomize docker-compose supervisord systemd-analyze php chromium stripe-mock redis-server spring-java)
golangci_version=2.16.0
kustomize_version=5.8.3
stripe_mock_version=0.208.0
launchers=$cache/tools

# usable TOOL tells whether an installed copy will do.
usable() {
	have "$1" || return
	case $1 in
	golangci-lint) [[ $(golangci-lint version 2>&1) == *"version $golangci_version "* ]] ;;
	php) php -r 'exit(extension_loaded("pdo_mysql") && extension_loaded("curl") ? 0 : 1);' ;;
	esac
}

launcher() { write_launcher "$launchers/$1" "${@:2}"; }

# go_tool NAME VERSION MODULE compiles the tool, because a linter built by an older Go refuses our code.
go_tool() {
	install_packages go "$1" "$3@v$2"
	launcher "$1" "$1"
}

# unpacked PATTERN prints the file in $prefix, or the system's if that package was installed already.
unpacked() {
	{ compgen -G "$prefix$1" || compgen -G "$1" || die "no $1 in $prefix"; } | tail -n 1
}

python_launcher() {
	launcher "$1" env "PYTHONPATH=$prefix/usr/lib/python3/dist-packages" "$(unpacked /usr/bin/python3)" "$prefix/usr/bin/$1"
}

provide_php() {
	install_packages debian php php-cli php-mysql php-curl php-mbstring
	local extension
	mkdir -p "$prefix/ini"
	for extension in pdo mysqlnd pdo_mysql curl ctype mbstring; do
		echo "extension=\"$(unpacked "/usr/lib/php/*/$extension.so")\""
	done >"$prefix/extensions.$$"
	mv "$prefix/extensions.$$" "$prefix/ini/extensions.ini"
	launcher php env "PHP_INI_SCAN_DIR=$prefix/ini" "$(unpacked '/usr/bin/php[0-9].[0-9]')"
}

# spring-java and spring-javac are the JDK's programs, with the jars that deploy/java needs on the class path.
provide_spring-java() {
	install_packages debian spring libspring-jdbc-java libspring-transaction-java libmariadb-java libjackson2-databind-java
	local jar classpath=
	for jar in spring3-{core,beans,jdbc,transaction} commons-logging mariadb-java-client jackson-{core,databind,annotations}; do
		classpath+=$(unpacked "/usr/share/java/$jar.jar"):
	done
	prefix=
	have javac || install_packages conda openjdk openjdk=17
	launcher spring-java env "CLASSPATH=$classpath." "$(use_prefix && command -v java)"
	launcher spring-javac env "CLASSPATH=$classpath." "$(use_prefix && command -v javac)"
}

provide_chromium() {
	install_packages debian chromium chromium chromium-common fonts-dejavu-core fonts-liberation fonts-wqy-microhei
	[[ -f $prefix/fonts.conf ]] || cat >"$prefix/fonts.conf" <<-XML
		<fontconfig>
		  <dir>$prefix/usr/share/fonts</dir>
		  <cachedir>$prefix/font-cache</cachedir>
		  <include ignore_missing="yes">$prefix/usr/share/fontconfig/conf.avail/60-latin.conf</include>
		  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
		</fontconfig>
	XML
	launcher chromium env "FONTCONFIG_FILE=$prefix/fonts.conf" "$prefix/usr/lib/chromium/chromium"
}

# The race detector needs a C compiler.
provide_gcc() {
	install_packages debian gcc gcc libc6-dev
	local libraries include flags=()
	libraries=$(dirname "$(unpacked '/usr/lib/*-linux-gnu/libc_nonshared.a')")
	if [[ $libraries == "$prefix"/* ]]; then
		sed -i "s| /usr/lib/| $prefix/usr/lib/|" "$libraries/libc.so"
		for include in "$prefix"/usr/include{/*-linux-gnu,}; do flags+=(-idirafter "$include"); done
	fi
	launcher gcc gcc "-B$prefix/usr/bin" "-B$libraries" "${flags[@]}"
}

provide() {
	case $1 in
	golangci-lint) go_tool "$1" "$golangci_version" github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
	kustomize) go_tool "$1" "$kustomize_version" sigs.k8s.io/kustomize/kustomize/v5 ;;
	stripe-mock) go_tool "$1" "$stripe_mock_version" github.com/stripe/stripe-mock ;;
	redis-server) find_server redis "$1" redis-server 'redis-server redis-tools'; launcher "$1" "$1" ;;
	shellcheck) install_packages debian "$1" shellcheck; launcher "$1" "$1" ;;
	promtool) install_packages debian "$1" prometheus; launcher "$1" "$1" ;;
	systemd-analyze) install_packages debian "$1" systemd; launcher "$1" "$1" ;;
	docker-compose) install_packages debian "$1" docker-compose; python_launcher "$1" ;;
	supervisord) install_packages debian "$1" supervisor; python_launcher "$1"; python_launcher supervisorctl ;;
	gcc | php | chromium | spring-java) "provide_$1" ;;
	esac
}

provide_all() {
	local tool
	# Look past our own launchers, so that a new version above takes effect.
	PATH=${PATH//"$launchers:"/}
	for tool in "$@"; do
		if usable "$tool"; then rm -f "$launchers/$tool"; else provide "$tool"; fi
	done
	PATH=$launchers:$PATH
}

case ${1:-}:$# in
env:1) provide_all "${lint_tools[@]}" "${test_tools[@]}"; printf "export PATH=%q:\$PATH\n" "$launchers" ;;
*:[01]) usage >&2 && exit 2 ;;
lint:*) provide_all "${lint_tools[@]}"; exec "${@:2}" ;;
test:*) provide_all "${test_tools[@]}"; exec "${@:2}" ;;
*) usage >&2 && exit 2 ;;
esac
