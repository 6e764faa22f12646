#!/usr/bin/env bash
# Sets Gazekin up if need be, and runs the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
set_up "test,lsl,cluster,vision" xvfb xauth
cd "$root"
display=()
if command -v xvfb-run >/dev/null; then display=(xvfb-run --auto-servernum --server-args "-screen 0 1366x768x24"); fi
exec ${display[@]+"${display[@]}"} "$python" -m pytest --quiet "$@"
