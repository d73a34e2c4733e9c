"""Run cargo-about, to write the licence notices of everything in the jet executable."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INSTALL = "cargo install --locked --features cli cargo-about@0.9.3"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", type=Path)
parser.add_argument("backends", nargs="+", choices=["cpu", "cuda", "metal", "vulkan"])
arguments = parser.parse_args()

if not shutil.which("cargo-about"):
    subprocess.run(INSTALL.split(), stdout=sys.stderr, check=True)
host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
command = ["cargo", "about", "generate", "--locked", "--fail", "--target", host]
command += ["--manifest-path", "crates/jet-cli/Cargo.toml", "--config", "scripts/lib/about.toml"]
command += [f"--features={name}" for name in arguments.backends if name != "cpu"]
command += ["--output-file", str(arguments.output.resolve()), "scripts/lib/about.hbs"]
done = subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, encoding="utf-8", check=False)
# It only warns where one of llama.cpp's notices has changed, and then leaves that notice out.
if done.returncode or done.stderr:
    sys.exit(f"error: cargo-about could not write every notice\n{done.stderr}")

if "cuda" in arguments.backends:
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
    found = [path for path in (toolkit / "EULA.txt", toolkit / "LICENSE") if path.is_file()]
    if not found:
        sys.exit(f"error: NVIDIA's EULA.txt is not in {toolkit}; set CUDA_PATH to the toolkit")
    heading = f"\n{'=' * 80}\nNVIDIA CUDA runtime, cuBLAS and cuBLASLt\n{'-' * 80}\n"
    with arguments.output.open("ab") as output:
        output.write(heading.encode() + found[0].read_bytes())
