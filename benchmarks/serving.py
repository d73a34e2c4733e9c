"""Starts `jet serve` on a free loopback port, for the load test and the client checks."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

ANNOUNCEMENT = "listening on http://"


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    @property
    def url(self) -> str:
        return f"http://{self.address}"


@contextmanager
def running_server(jet: str, flags: Sequence[str], key: str | None = None) -> Iterator[Server]:
    """Serve for the length of the block, then stop the server and check that it ends cleanly."""
    environment = {name: value for name, value in os.environ.items() if name != "JET_API_KEY"}
    if key:
        environment["JET_API_KEY"] = key
    command = [jet, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            for line in process.stderr:
                if line.startswith(ANNOUNCEMENT):
                    break
                sys.stderr.write(line)
            else:
                sys.exit("jet serve did not start")
            # A full pipe would block the server's next log line.
            log = threading.Thread(target=shutil.copyfileobj, args=(process.stderr, sys.stderr))
            log.start()
            yield Server(line.removeprefix(ANNOUNCEMENT).strip(), process.pid)
            process.terminate()
            log.join()
            if process.wait() != 0:
                sys.exit(f"jet serve ended with status {process.returncode}")
        finally:
            process.kill()
