#!/usr/bin/env bash
# Makes the README's picture from the demo. Needs the test desktop that .ci/run installs, and ImageMagick.
set -euo pipefail
cd "$(dirname "$0")/.."
exec tests/desktop-session --no-keyring bash -c '
    "$0" -m pantheon_desktop demo &
    sleep 9
    xdotool mousemove 1267 30 click 3 sleep 1 key Down Down Down Down Down Right sleep 1
    import -window root -crop 1180x470+100+0 png:- |
        convert - +repage -fill "#dfe3e8" -draw "color 0,0 floodfill" docs/images/menu.png
    kill $! && wait' "${PYTHON:-.venv/bin/python}"
