# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Builds the real pprof, once, from the distribution's Go source, and exports $PPROF.

. selftests/vm/cache.sh

pprof_build()
{
	GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$PWD/go-cache \
		go build -o pprof github.com/google/pprof || exit
	rm -rf go-cache
}

if [[ ! ${PPROF-} ]]; then
	if [[ ! -d /usr/share/gocode/src/github.com/google/pprof ]]; then
		echo "1..0 # SKIP needs golang-github-google-pprof-dev, or a pprof in \$PPROF"
		exit 4
	fi
	cached pprof pprof_build || exit
	export PPROF=$CACHE/pprof/pprof
fi
