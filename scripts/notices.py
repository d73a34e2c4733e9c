"""Write the licence notices of everything that is linked into the jet executable."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LICENCE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)", re.IGNORECASE)
# Only llama.cpp's server and its `common` library use this and nlohmann/json. llama-cpp-2 has
# `common` compiled, but Jet calls none of it, so the linker leaves all three out.
NOT_LINKED = "cpp-httplib"

# Parts of llama.cpp whose notice is inside a source file: name, file, and the notice's pattern.
EMBEDDED = [
    ("llamafile", "ggml/src/ggml-cpu/llamafile/sgemm.cpp", r"// Copyright.*?// SOFTWARE\."),
    ("YaRN", "ggml/src/ggml-cpu/ops.cpp", r"// MIT licensed\.[^\n]*"),
    ("stb_image", "vendor/stb/stb_image.h", r"This software is available under 2.*(?=\*/)"),
    ("miniaudio", "vendor/miniaudio/miniaudio.h", r"This software is available as a.*(?=\*/)"),
    ("subprocess.h", "vendor/sheredom/subprocess.h", r"This is free and.*?unlicense\.org/>"),
    ("SHA-1", "vendor/hash/sha1/sha1.c", r"SHA-1 in C.*?Public Domain"),
]

ADAPTER = (
    "The adapter of jet-2b",
    "It is Jet's own, and changes IBM's Granite 3.3 2B Instruct, which is under Apache-2.0.\n"
    "docs/jet-2b.md credits the data that it was trained on.",
)

Notice = tuple[str, str]


def run(*command: str) -> str:
    return subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()


def linked_crates(backends: list[str]) -> list[dict[str, Any]]:
    options = ["--locked", "--features", ",".join(f"jet-cli/{name}" for name in backends)]
    listing = ["--edges", "normal,no-proc-macro", "--prefix", "none", "--format", "{p}"]
    tree = run("cargo", "tree", "--package", "jet-cli", *listing, *options)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = run("rustc", "--print", "host-tuple").strip()
    metadata = run("cargo", "metadata", "--format-version=1", "--filter-platform", host, *options)
    return [
        crate
        for crate in json.loads(metadata)["packages"]
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def crate_notices(crate: dict[str, Any]) -> Iterator[Notice]:
    folder = Path(crate["manifest_path"]).parent
    name = f"{crate['name']} {crate['version']}"
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and LICENCE_FILE.match(path.name)
        and path.suffix not in {".cmake", ".rs"}
        and NOT_LINKED not in path.parts
    ]
    if not any(path.parent == folder for path in files):
        authors = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
        yield name, f"By {authors}, under {crate['license']}.\nSource: {crate['repository']}"
    for path in files:
        yield f"{name}: {path.relative_to(folder).as_posix()}", read(path)
    if crate["name"] == "llama-cpp-sys-2":
        for part, file, pattern in EMBEDDED:
            found = re.search(pattern, read(folder / "llama.cpp" / file), re.DOTALL)
            if not found:
                sys.exit(f"error: the notice of {part} has left llama.cpp's {file}")
            yield f"{part}, in llama.cpp", found.group().strip()


def toolchain_notices(backends: list[str]) -> Iterator[Notice]:
    yield (
        "The Rust standard library",
        "By the Rust project's contributors, under MIT OR Apache-2.0.\n"
        "Source: https://github.com/rust-lang/rust",
    )
    if "vulkan" in backends:
        yield (
            "Vulkan and SPIR-V headers",
            "By The Khronos Group Inc., under Apache-2.0 and MIT.\n"
            "Source: https://github.com/KhronosGroup",
        )
    if "cuda" in backends:
        toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
        agreements = [toolkit / name for name in ("EULA.txt", "LICENSE")]
        agreement = next((path for path in agreements if path.is_file()), None)
        if agreement is None:
            sys.exit(f"error: NVIDIA's EULA.txt is not in {toolkit}; set CUDA_PATH to the toolkit")
        yield "NVIDIA CUDA runtime, cuBLAS and cuBLASLt", read(agreement)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("backends", nargs="+", choices=["cpu", "cuda", "metal", "vulkan"])
    arguments = parser.parse_args()
    backends = [name for name in arguments.backends if name != "cpu"]

    notices = [ADAPTER, *toolchain_notices(backends)]
    for crate in linked_crates(backends):
        notices.extend(crate_notices(crate))
    # Many crates carry the same licence word for word, so each text appears once.
    names_by_text: dict[str, list[str]] = {}
    for name, text in notices:
        names_by_text.setdefault(text, []).append(name)

    with arguments.output.open("w", encoding="utf-8", newline="\n") as output:
        output.write("The jet executable contains the following software.\n")
        for text, names in names_by_text.items():
            output.write("\n".join(["", "=" * 80, *names, "-" * 80, text, ""]))


if __name__ == "__main__":
    main()
