name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: sudo apt-get update && sudo apt-get install --yes hdf4-tools hdf5-tools netcdf-bin libudunits2-0
      - run: cargo fmt --all --check
      - run: scripts/test
        env:
          HYPERSLAB_REQUIRE_TOOLS: "1"
      - run: cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
      - run: .venv/bin/ruff check && .venv/bin/ruff format --check && .venv/bin/mypy

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked
      - if: runner.os == 'Linux'
        run: scripts/wheel
      - if: runner.os != 'Linux'
        run: pip wheel --no-deps --wheel-dir dist .
      - name: Use the wheel outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          pip install "$GITHUB_WORKSPACE"/dist/*.whl
          cp -r "$GITHUB_WORKSPACE/sample" .
          hyperslab convert 'sample/*.nc' week.zarr --verify
          python -c "import hyperslab as hs; print(hs.open('week.zarr')['t2m'].sel(lat=40, lon=-105))"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
