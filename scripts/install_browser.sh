#!/usr/bin/env bash
# Install the Chromium that the viewer's tests drive, unless one is on PATH.
set -euo pipefail
command -v chromium >/dev/null && exit
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null ||
  { echo "Install Chromium, so that 'chromium' is on PATH." >&2; exit 1; }
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
