#!/usr/bin/env bash
# Sets Gazekin up if need be, and runs it. Arguments go to the `gazekin` command.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
set_up lsl
exec "$python" -m gazekin.app "$@"
