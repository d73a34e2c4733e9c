"""Fail if Rust source files of one crate import each other in a cycle.

A file imports the file that defines an item it names. A re-export is only a signpost on the way.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

NOT_CODE = re.compile(r"""//[^\n]*|r#".*?"#|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
INLINE_TESTS = re.compile(
    r"^#\[cfg\([^\n]*test[^\n]*\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE
)
USE = re.compile(r"(pub(?:\([^)]*\))? )?\buse ([^;]+);")
PATH = re.compile(r"\b\w+(?:::\w+)+")
GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")


def paths_of(use: str) -> list[Module]:
    """The paths that one `use` names, with its braces multiplied out."""

    def spread(group: re.Match[str]) -> str:
        return ",".join(group[1] + item for item in group[2].split(",") if item)

    use = re.sub(r" as \w+|\s", "", use)
    while "{" in use:
        use = GROUP.sub(spread, use)
    return [tuple(path.removesuffix("::self").split("::")) for path in use.split(",")]


class Crate:
    def __init__(self, source: Path) -> None:
        self.files: dict[Module, Path] = {}
        self.code: dict[Module, str] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            if not any(part.endswith("tests") for part in parts):
                module = parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts
                self.files[module] = file
                self.code[module] = INLINE_TESTS.sub("", NOT_CODE.sub("", file.read_text("utf-8")))

    def uses(self, module: Module, *, with_reexports: bool) -> Iterator[Module]:
        for visibility, use in USE.findall(self.code[module]):
            if with_reexports or not visibility:
                yield from paths_of(use)

    def definer(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` means in `module`, if it is in this crate."""
        for depth, name in enumerate(path):
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in self.files:
                module = (*module, name)
            else:
                for use in self.uses(module, with_reexports=True):
                    if use[-1] == name and use[0] != name:
                        return self.definer(module, use + path[depth + 1 :])
                return module if depth > 0 else None
        return module

    def imports(self, module: Module) -> set[Module]:
        body = USE.sub("", self.code[module])
        words = set(re.findall(r"\w+", body))
        paths = [tuple(path.split("::")) for path in PATH.findall(body)]
        paths += self.uses(module, with_reexports=False)
        paths += [use for use in self.uses(module, with_reexports=True) if use[-1] in words]
        found = {self.definer(module, path) for path in paths}
        return {other for other in found if other is not None and other != module}


def main(sources: list[str]) -> int:
    status = 0
    for crate in (Crate(Path(source)) for source in sources):
        try:
            TopologicalSorter({module: crate.imports(module) for module in crate.files}).prepare()
        except CycleError as error:
            files = (str(crate.files[module]) for module in reversed(error.args[1]))
            print("import cycle:", " -> ".join(files), file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
