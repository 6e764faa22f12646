#!/usr/bin/env bash
# Puts the Gazekin in this folder in your desktop's menu. Run it again after moving the folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
share=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$share/applications" "$share/icons/hicolor/scalable/apps"
cp "$here/gazekin.svg" "$share/icons/hicolor/scalable/apps"

# A desktop entry escapes twice: once for the quoted argument, and once for the file's own syntax.
program=$(printf %s "$here/gazekin" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
    grep -v '^Exec=' "$here/gazekin.desktop"
    printf 'Exec="%s" %%f\n' "$program"
} >"$share/applications/gazekin.desktop"
echo "Gazekin is in the menu. To take it out, delete $share/applications/gazekin.desktop"
