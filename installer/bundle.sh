#!/usr/bin/env bash
# Installs what building the standalone application needs on Linux, and builds it on a virtual screen.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
set_up_python
# PyInstaller needs binutils, and Python as a shared library, which Debian packs apart.
install_debian_packages "${qt_packages[@]}" xvfb xauth binutils libpython3-dev
exec xvfb-run --auto-servernum --server-args "-screen 0 1366x768x24" "$python" "$root/installer/build_bundle.py"
