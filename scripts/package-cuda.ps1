<#
.SYNOPSIS
Writes dist/jet-cuda-windows-x64.zip and its .sha256.
.DESCRIPTION
Needs Rust, Visual Studio's C++ build tools, CMake, LLVM, Python and the CUDA toolkit, and for the
vulkan feature the Vulkan SDK. JET_CUDA_ARCHITECTURES limits the GPUs that it compiles for.
#>
param([string[]]$Features = 'cuda,vulkan')

$ErrorActionPreference = 'Stop'
Set-StrictMode -Version 3

# PowerShell carries on after a program fails, unless it is told to stop.
function Invoke-Program([string]$Program, [string[]]$Arguments) {
    & $Program @Arguments
    if ($LASTEXITCODE -ne 0) { throw "$Program failed with status $LASTEXITCODE." }
}

function Find-Dumpbin {
    $onPath = Get-Command dumpbin -ErrorAction SilentlyContinue
    if ($onPath) { return $onPath.Source }
    $vswhere = "${env:ProgramFiles(x86)}/Microsoft Visual Studio/Installer/vswhere.exe"
    if (Test-Path $vswhere) {
        $found = @(& $vswhere -latest -products * -find 'VC/Tools/MSVC/**/Hostx64/x64/dumpbin.exe')
        if ($found) { return $found[0] }
    }
    throw "Install Visual Studio's C++ build tools: dumpbin.exe was not found."
}

# Follows imports from DLL to DLL, because cuBLAS in turn needs cuBLASLt.
function Copy-CudaImport([string]$Binary, [string]$Folder, [string]$Dumpbin) {
    $imports = Invoke-Program $Dumpbin @('/nologo', '/dependents', $Binary) |
        ForEach-Object { $_.Trim() } | Where-Object { $_ -match '^(cudart|cublas|cublasLt)64_\d+\.dll$' }
    foreach ($import in $imports) {
        $copy = Join-Path $Folder $import
        if (Test-Path $copy) { continue }
        # CUDA 13 moved its DLLs from bin to bin/x64.
        $source = 'bin', 'bin/x64' | ForEach-Object { "$env:CUDA_PATH/$_/$import" } |
            Where-Object { Test-Path $_ } | Select-Object -First 1
        if (-not $source) { throw "$Binary imports $import, which is not in $env:CUDA_PATH." }
        Copy-Item $source $copy
        Copy-CudaImport $copy $Folder $Dumpbin
    }
}

$backends = @($Features -split '[, ]+' | Where-Object { $_ })
if ($backends -notcontains 'cuda' -or ($backends | Where-Object { $_ -notin 'cuda', 'vulkan' })) {
    throw "-Features takes cuda or cuda,vulkan, not '$Features'."
}
if (-not $env:CUDA_PATH) { throw 'Install the CUDA toolkit, which sets CUDA_PATH.' }
if ($backends -contains 'vulkan' -and -not $env:VULKAN_SDK) {
    throw 'Install the Vulkan SDK, which sets VULKAN_SDK, or pass -Features cuda.'
}
if ("$env:RUSTFLAGS" -match 'target-cpu=native') {
    throw 'A build with target-cpu=native may not run on other machines. Unset RUSTFLAGS.'
}
$dumpbin = Find-Dumpbin
if ($env:JET_CUDA_ARCHITECTURES) {
    $env:CMAKE_CUDA_ARCHITECTURES = $env:JET_CUDA_ARCHITECTURES -replace '[, ]', ';'
}
# With this set, llama.cpp's build leaves out AVX2.
$env:SOURCE_DATE_EPOCH = $null

Push-Location (Split-Path $PSScriptRoot)
try {
    $target = if ($env:CARGO_TARGET_DIR) { $env:CARGO_TARGET_DIR } else { 'target' }
    $name = 'jet-cuda-windows-x64'
    $contents = "$target/package/$name"
    if (Test-Path $contents) { Remove-Item -Recurse -Force $contents }
    New-Item -ItemType Directory -Force "$contents/completions", dist | Out-Null

    # Cargo does not notice a change of CUDA architectures, and would keep the old kernels.
    $record = "$target/cuda-architectures"
    $wanted = if ($env:CMAKE_CUDA_ARCHITECTURES) { $env:CMAKE_CUDA_ARCHITECTURES } else { 'default' }
    if ((Test-Path $record) -and (Get-Content $record) -ne $wanted) {
        Invoke-Program cargo @('clean', '--release', '--package', 'llama-cpp-sys-2')
    }
    Set-Content $record $wanted
    Invoke-Program cargo @('build', '--release', '--locked', '--package', 'jet-cli', '--features', ($backends -join ','))

    Copy-Item -Recurse "$target/release/jet.exe", LICENSE, README.md, docs $contents
    Copy-CudaImport "$contents/jet.exe" $contents $dumpbin
    if (-not (Test-Path "$contents/cublas64_*.dll")) { throw 'jet.exe does not import cuBLAS, so it has no CUDA backend.' }
    Invoke-Program "$contents/jet.exe" @('completions', 'powershell') |
        Set-Content -Encoding UTF8 "$contents/completions/jet.ps1"
    Invoke-Program python (@('scripts/notices.py', "$contents/THIRD-PARTY-NOTICES.txt") + $backends)

    $archive = "dist/$name.zip"
    Compress-Archive -Force $contents $archive
    $hash = (Get-FileHash -Algorithm SHA256 $archive).Hash.ToLower()
    Set-Content -NoNewline -Encoding Ascii "$archive.sha256" "$hash  $name.zip`n"
    (Resolve-Path $archive).Path
}
finally {
    Pop-Location
}
