#!/usr/bin/env bash
# Builds static archives of the binary, with their checksums.
#   PLATFORMS  GOOS/GOARCH pairs (default: Linux and macOS, on amd64 and arm64)
#   DIST       where they go (default: dist/)
set -euo pipefail
cd "$(dirname "$0")/.."

dist=${DIST:-dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"
rm -f "$dist"/ordertimeout_*.tar.gz

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -trimpath -ldflags='-s -w' -o "$stage/ordertimeout" ./consumer/cmd/ordertimeout
	version=$(go version -m "$stage/ordertimeout" | awk '$1 == "mod" { gsub(/[()]/, "", $3); print $3 }')
	name=ordertimeout_${version}_${platform/\//_}
	mkdir "$stage/$name"
	mv "$stage/ordertimeout" "$stage/$name/"
	git archive HEAD -- '*.md' docs deploy ':!*.go' | tar -x -C "$stage/$name"
	tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
done

cd "$dist"
sha256sum ordertimeout_*.tar.gz | tee SHA256SUMS
