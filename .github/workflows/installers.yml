name: Installers

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
    paths: [installers/**, pyinstaller.spec, constraints.txt, tests/packaged/**, .github/workflows/installers.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest of each that Qt runs on, as a build does not run on a system older than its own.
        system: [ubuntu-22.04, windows-2022, macos-14]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Qt's libraries and a test desktop
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends dpkg-dev desktop-file-utils \
            libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 \
            libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-shm0 \
            libxcb-sync1 libxcb-util1 libxcb-xfixes0 libxcb-xkb1 libwayland-client0 libwayland-cursor0 \
            xvfb xauth x11-utils openbox trayer dbus gnome-keyring xdotool xclip fonts-dejavu-core
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - run: python installers/build.py
      - name: Test it, install it, upgrade it and remove it
        if: runner.os == 'Linux'
        run: sudo --preserve-env=CI "$(command -v python)" installers/check.py --install
      - name: Test it, and on Windows its installer
        if: runner.os != 'Linux'
        run: python installers/check.py --install
      - uses: actions/upload-artifact@v4
        with:
          name: pantheon-${{ runner.os }}
          path: |
            dist/*.deb
            dist/*.tar.gz
            dist/*-setup.exe
            dist/*.dmg
          if-no-files-found: error
          compression-level: 0
