name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # Turing to Hopper, and PTX for later GPUs. More would not compile within a job's time limit.
  JET_CUDA_ARCHITECTURES: 75-real,80-real,86-real,89-real,90

jobs:
  unix:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An archive needs the glibc that built it, so an old system in a container builds these.
          - { backend: cpu, runner: ubuntu-24.04, container: "ubuntu:22.04" }
          - { backend: cuda, runner: ubuntu-24.04, container: "nvidia/cuda:12.6.3-devel-ubuntu22.04" }
          - { backend: vulkan, runner: ubuntu-24.04 }
          - { backend: metal, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - &container-tools
        name: Install Git and rustup in the container
        if: matrix.container
        shell: bash
        run: |
          apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git
          curl --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - name: Install the Vulkan headers and shader compiler
        if: matrix.backend == 'vulkan'
        run: sudo apt-get update && sudo apt-get install --yes glslc libvulkan-dev spirv-headers
      - name: Install the CUDA toolkit's licence, for the notices
        if: matrix.backend == 'cuda'
        run: apt-get install --yes --no-install-recommends cuda-documentation-12-6
      - run: scripts/package ${{ matrix.backend }}
      - uses: actions/upload-artifact@v4
        with:
          name: jet-${{ matrix.backend }}-${{ runner.os }}
          path: dist/
          if-no-files-found: error

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, container: "ubuntu:22.04" }
          - { runner: ubuntu-24.04-arm, container: "ubuntu:22.04" }
          - { runner: macos-15 }
          - { runner: macos-15-intel }
          - { runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    steps:
      - *container-tools
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        if: ${{ !matrix.container }}
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - run: scripts/package-wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
          if-no-files-found: error

  windows:
    runs-on: windows-2022
    env:
      # The Vulkan shader build nests folders deeply enough to pass Windows's limit on paths.
      CARGO_TARGET_DIR: C:\t
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95; rustup default 1.95
      - uses: Jimver/cuda-toolkit@v0.2.23
        with:
          cuda: "12.6.3"
          method: network
          sub-packages: '["nvcc", "cudart", "cublas", "cublas_dev", "thrust", "documentation", "visual_studio_integration"]'
      - name: Install the Vulkan SDK
        run: |
          choco install --yes --no-progress vulkan-sdk
          "VULKAN_SDK=$([Environment]::GetEnvironmentVariable('VULKAN_SDK', 'Machine'))" >> $env:GITHUB_ENV
      - run: scripts/package-cuda.ps1
      - uses: actions/upload-artifact@v4
        with:
          name: jet-cuda-Windows
          path: dist/
          if-no-files-found: error
