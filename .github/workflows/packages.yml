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
          # The oldest system builds the archive that runs on the most others.
          - { backend: cpu, runner: ubuntu-22.04 }
          - { backend: cuda, runner: ubuntu-22.04 }
          - { backend: vulkan, runner: ubuntu-24.04 }
          - { backend: metal, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - name: Install the Vulkan headers and shader compiler
        if: matrix.backend == 'vulkan'
        run: sudo apt-get update && sudo apt-get install --yes glslc libvulkan-dev spirv-headers
      - name: Install the CUDA toolkit
        if: matrix.backend == 'cuda'
        uses: Jimver/cuda-toolkit@v0.2.23
        with:
          cuda: "12.6.3"
          method: network
          sub-packages: '["nvcc", "cudart-dev", "documentation"]'
          non-cuda-sub-packages: '["libcublas-dev"]'
      - run: scripts/package ${{ matrix.backend }}
      - uses: actions/upload-artifact@v4
        with:
          name: jet-${{ matrix.backend }}-${{ runner.os }}
          path: dist/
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
