"""The public sets' files, from GitHub or from a copy."""

import csv
import gzip
import hashlib
import io
import json
import sys
import tarfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GITHUB = "https://raw.githubusercontent.com"


def download(path: str) -> bytes:
    with urllib.request.urlopen(f"{GITHUB}/{path}", timeout=60) as response:
        return bytes(response.read())


@dataclass(frozen=True)
class Source:
    #: OWNER/REPO/COMMIT/PATH on GitHub.
    path: str
    #: Where it lies in a folder of copies. An archive holds a file with the same last part.
    copy: str = ""
    sha256: str = ""

    def _downloaded(self) -> bytes:
        body = download(self.path)
        if not self.path.endswith(".tar.gz"):
            return gzip.decompress(body) if self.path.endswith(".gz") else body
        with tarfile.open(fileobj=io.BytesIO(body)) as archive:
            for member in archive:
                is_wanted = Path(member.name).name == Path(self.copy).name
                if is_wanted and (file := archive.extractfile(member)):
                    return file.read()
        raise ValueError(f"it holds no {self.copy}")

    def text(self, data: Path | None = None) -> str:
        try:
            body = (data / self.copy).read_bytes() if data else self._downloaded()
            if self.sha256 and (found := hashlib.sha256(body).hexdigest()) != self.sha256:
                raise ValueError(f"it has SHA-256 {found}, not {self.sha256}")
        except (OSError, ValueError, tarfile.TarError) as error:
            sys.exit(f"{self.path}: {error}\n--data DIR reads a copy at DIR/{self.copy}")
        return body.decode()

    def lines(self, data: Path | None = None) -> list[str]:
        # str.splitlines would also split at control characters inside a message.
        return [line.rstrip("\r") for line in self.text(data).split("\n") if line.strip()]

    def records(self, data: Path | None = None) -> list[Any]:
        return [json.loads(line) for line in self.lines(data)]

    def cells(self, data: Path | None = None) -> list[list[str]]:
        delimiter = "\t" if self.path.endswith(".tsv") else ","
        rows = csv.reader(io.StringIO(self.text(data), newline=""), delimiter=delimiter)
        return list(filter(None, rows))
