"""What learning gives."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Learned:
    """Give it as `profile`, to answer with what was learned."""

    #: The text of the profile's file.
    profile: str = field(repr=False)
    #: What `jet learn --report` writes.
    report: dict[str, Any] = field(repr=False)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a file for `--profile`. Without `overwrite`, it replaces only another profile."""
        path = Path(path)
        if path.exists() and not overwrite:
            with path.open("rb") as file:
                start = file.read(100)
            if start and b'"jet-profile"' not in start:
                raise FileExistsError(f"{path} is no profile; overwrite=True replaces it")
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        partial.write_bytes(self.profile.encode())
        partial.replace(path)

    def __repr__(self) -> str:
        figures = {it["id"]: it["accuracy_with"] for it in self.report["questions"]}
        form = "{}: accuracy {value:.2f} ({low:.2f} to {high:.2f})"
        return (
            f"<Learned {', '.join(form.format(q, **it) if it else q for q, it in figures.items())}>"
        )
