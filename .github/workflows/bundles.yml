name: Bundles

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle runs on the release that built it and on later ones, so the oldest is used.
        system: [ubuntu-22.04, windows-latest, macos-14]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build and try the bundle on a virtual screen
        if: runner.os == 'Linux'
        run: bash installer/bundle.sh
      - name: Build and try the bundle
        if: runner.os != 'Linux'
        run: python installer/build_bundle.py
      # In a public repository this passes the bundle on: see "Licences" in docs/install.md.
      - uses: actions/upload-artifact@v4
        with:
          name: gazekin-${{ runner.os }}
          path: |
            dist/*.tar.gz
            dist/*.zip
          compression-level: 0
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: checks-${{ runner.os }}
          path: build/checks
