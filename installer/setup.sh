#!/usr/bin/env bash
# Installs what Gazekin needs, and does nothing when it is all there. The other scripts source this.
# Its messages go to standard error, so that a command's own output can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# What Qt needs for its windows, and on the last line for sound.
qt_packages=(libgl1 libegl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libwayland-cursor0
    libpulse0 libgssapi-krb5-2 libva2 libva-drm2 libxrandr2)

fail() {
    echo "$*" >&2
    exit 1
}

install_debian_packages() {
    command -v apt-get >/dev/null || return 0
    local missing=() package states apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=120)
    for package in "$@"; do
        # Newer releases renamed some libraries with the ending t64.
        states=$(dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null || true)
        [[ $states == *"ok installed"* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing system packages: ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    # One stale third-party source fails the update, though the packages can be had.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null ||
        fail "They could not be installed. Ask an administrator to run: apt-get install ${missing[*]}"
}

find_python() {
    local candidate
    for candidate in python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

# Leaves $python naming a Python that can make environments.
set_up_python() {
    find_python >/dev/null || install_debian_packages python3 python3-venv ca-certificates
    python=$(find_python) || fail "Gazekin needs Python 3.11 or later: install it, and run this again."
}

venv_python() {
    if [ -d "$root/.venv/Scripts" ]; then echo "$root/.venv/Scripts/python"; else echo "$root/.venv/bin/python"; fi
}

# `set_up EXTRA...` leaves $python naming the Python of the checkout's .venv, with Gazekin and those extras in it.
set_up() {
    local extra wanted missing=()
    install_debian_packages "${qt_packages[@]}"
    # The checkout's path counts, because an editable install does not follow it when it moves.
    wanted=$(cat - "$root/pyproject.toml" "$root/installer/constraints.txt" <<<"$root" | cksum)
    python=$(venv_python)
    for extra in "$@"; do
        [ -x "$python" ] && [ "$(cat "$root/.venv/installed-$extra" 2>/dev/null)" = "$wanted" ] || missing+=("$extra")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    echo "Installing Gazekin and its libraries into $root/.venv. The first time takes a few minutes." >&2
    if ! "$python" -m pip --version >/dev/null 2>&1; then
        set_up_python
        "$python" -m venv "$root/.venv"
        python=$(venv_python)
    fi
    (cd "$root" && IFS=, && "$python" -m pip install -qq --disable-pip-version-check --no-compile --prefer-binary \
        --constraint installer/constraints.txt --editable ".[${missing[*]}]" >&2) ||
        fail "The libraries could not be installed. Check the connection and the free space, and run this again."
    # pip would compile on one core, and all of the libraries' own tests. What is left out is compiled on first use.
    (cd "$root" && "$python" -W ignore -m compileall -qq -j 0 -x '[/\\](tests|torch|transformers|sympy)[/\\]' \
        .venv app core widgets) || true
    for extra in "${missing[@]}"; do echo "$wanted" >"$root/.venv/installed-$extra"; done
}

set_up_for_tests() {
    install_debian_packages "${qt_packages[@]}" xvfb
    set_up test lsl cluster vision
}
