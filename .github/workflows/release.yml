# Builds an archive and a wheel on each platform. A version tag also drafts a release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Each builds on its own hardware, so that the demo can run. The Linux runner sets the oldest glibc.
        include:
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/dist/tenon${{ matrix.suffix }}
    steps:
      # The catalogue is embedded, and must have the same bytes everywhere.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - run: pip install maturin==1.17.0
      # The MCP registry looks for this line in the description of the package on PyPI.
      - run: |
          printf '\n<!-- mcp-name: io.github.%s/tenon -->\n' "$GITHUB_REPOSITORY_OWNER" >> README.md
      - run: maturin build --profile dist --target "$TARGET" --out dist
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$BINARY" --version)" = "tenon ${GITHUB_REF_NAME#v}"
      - run: python scripts/archive.py "$BINARY" "$TARGET"
      - name: Run the demo from the wheel
        run: pip install dist/*.whl && tenon demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: sed "s/OWNER/$GITHUB_REPOSITORY_OWNER/" server.json > dist/server.json
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
