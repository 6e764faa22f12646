#!/usr/bin/env bash
# Installs what Gazekin needs, and does nothing when it is all there. start.sh and test.sh source this.
# `set_up EXTRAS [DEBIAN_PACKAGE...]` leaves $python naming the Python of the checkout's .venv.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# What Qt needs for its windows and for sound.
qt_packages=(libgl1 libegl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libpulse0 libgssapi-krb5-2)

install_debian_packages() {
    command -v apt-get >/dev/null || return 0
    local missing=() package states as_root=()
    for package in "$@"; do
        # Newer releases renamed some libraries with the ending t64.
        states=$(dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null || true)
        [[ $states == *"ok installed"* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing system packages: ${missing[*]}"
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

find_python() {
    local candidate
    for candidate in python3 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

set_up() {
    local extras=$1 base stamp wanted
    shift
    install_debian_packages "${qt_packages[@]}" "$@"
    if [ ! -f "$root/.venv/pyvenv.cfg" ]; then
        find_python >/dev/null || install_debian_packages python3 python3-venv ca-certificates
        base=$(find_python) || { echo "Gazekin needs Python 3.11 or later: install it, and run this again." >&2; exit 1; }
        "$base" -m venv "$root/.venv"
    fi
    python=$root/.venv/bin/python
    [ -x "$python" ] || python=$root/.venv/Scripts/python
    stamp=$root/.venv/installed-$extras
    wanted=$(cat "$root/pyproject.toml" "$root/installer/constraints.txt" | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing Gazekin into $root/.venv"
        (cd "$root" && "$python" -m pip install --quiet --constraint installer/constraints.txt --editable ".[$extras]")
        echo "$wanted" >"$stamp"
    fi
}
