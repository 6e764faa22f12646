#!/usr/bin/env bash
# Sets Gazekin up if need be, and runs the tests in two processes. Arguments go to pytest; `-n 0` uses one.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
set_up_for_tests
cd "$root"
unset PYTHONDONTWRITEBYTECODE
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 LSLAPICFG=$root/installer/lsl-loopback.cfg

# Each process gets a screen of its own: on a shared one, their windows would take the keyboard from each other.
workers=()
if [ "$(uname)" = Linux ] && command -v Xvfb >/dev/null; then
    unset WAYLAND_DISPLAY XDG_SESSION_TYPE
    servers=()
    trap 'kill "${servers[@]}"' EXIT
    for _ in 1 2; do
        exec {announced}< <(exec Xvfb -displayfd 1 -screen 0 1366x768x24 -nolisten tcp -noreset 2>/dev/null)
        servers+=($!)
        read -r -u "$announced" number || fail "Xvfb did not start. Run it by hand to see why."
        export DISPLAY=:$number
        workers+=(--tx "popen//env:DISPLAY=$DISPLAY")
    done
else
    export QT_QPA_PLATFORM=${QT_QPA_PLATFORM:-offscreen}
    workers=(--tx "2*popen")
fi
"$python" -m pytest --quiet --dist loadfile "${workers[@]}" "$@"
