"""Runs the program's own workflows on a table, each in a process of its own."""

import io
import json
import logging
import os
import subprocess
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from tqdm.auto import tqdm

from ._errors import JetError
from ._learned import Learned
from ._methods import Labels, Profile, Questions
from ._process import ORDINARY_EXITS, Program, explain_exit, start
from ._table import Columns, Table, matching
from ._values import plain

_TICK_SECONDS = 0.1
_logger = logging.getLogger("jet_client")


@dataclass
class Output:
    """What a command wrote."""

    records: list[Any] = field(default_factory=list)
    #: What ended it before its time.
    failure: JetError | KeyboardInterrupt | None = None

    def whole(self) -> list[Any]:
        if self.failure is not None:
            raise self.failure
        return self.records


def json_lines(text: IO[str]) -> Iterator[Any]:
    return (json.loads(line) for line in text if line.endswith("\n"))


@dataclass(frozen=True)
class Job:
    """A table with its questions."""

    program: Program
    table: Table
    questions: Questions
    flags: Sequence[str]
    progress: bool

    def judge(self, form: str, read: Callable[[IO[str]], Iterable[Any]]) -> Output:
        command = "judge-multimodal" if self._has_images() else "judge"
        words = [command, *self._asking(), "--output=-", f"--output-format={form}"]
        return self._run(words, read, self.table.length - len(self.table.errors))

    def evaluate(self, labels: Labels) -> dict[str, Any]:
        return self._report(["eval", "--json", "--output=-", *self._labelled(labels)])

    def learn(self, labels: Labels) -> Learned:
        path = self.table.path.with_name("learned.json")
        report = self._report(["learn", "--report=-", f"--output={path}", *self._labelled(labels)])
        return Learned(path.read_bytes().decode(), report)

    def estimate(self, labels: Labels, group_by: Hashable) -> dict[str, Any]:
        ids = [] if isinstance(self.questions, str) else list(self.questions)
        if isinstance(labels, Mapping):
            if list(labels) != ids:
                raise ValueError(f"labels has the ids {list(labels)}, but the question's is {ids}")
            labels = labels[ids[0]]
        elif labels is None:
            # The command's question has no id, so it would not know that column.
            unseen = [name for name in self.table.header if name not in self.table.shown]
            labels = next(iter(matching(unseen, [*ids, "expected"])), None)
        words = ["estimate", "--json"]
        words += [] if labels is None else [f"--label-column={self.table.name(labels)}"]
        words += [] if group_by is None else [f"--group-by={self.table.name(group_by)}"]
        if isinstance(self.questions, str):
            return self._report([*words, self.questions])
        return self._report([*words, "--question-in-file", self._questions_file()])

    def _has_images(self) -> bool:
        return self.program.multimodal or bool(self.table.images)

    def _asking(self) -> list[str]:
        if isinstance(self.questions, str):
            return [f"--question={self.questions}"]
        return [f"--questions={self._questions_file()}"]

    def _questions_file(self) -> str:
        path = self.table.path.with_name("questions.json")
        path.write_text(json.dumps(plain(self.questions)))
        return str(path)

    def _labelled(self, labels: Labels) -> list[str]:
        words = [*self._asking(), *["--multimodal"] * self._has_images()]
        if isinstance(labels, Mapping):
            return words + [f"--label-column={q}={self.table.name(it)}" for q, it in labels.items()]
        return words + ([] if labels is None else [f"--label-column={self.table.name(labels)}"])

    def _report(self, words: list[str]) -> dict[str, Any]:
        for position, error in self.table.errors.items():
            warnings.warn(f"row {position} is left out: {error}", stacklevel=2)
        [report] = self._run(words, json_lines, None).whole()
        return dict(self.table.placed(report))

    def _run(
        self, words: list[str], read: Callable[[IO[str]], Iterable[Any]], rows: int | None
    ) -> Output:
        """`read` gives a record for each of the `rows`, if the command writes them."""
        binary, flags = self.program.binary, [*self.program.flags, *self.flags]
        output, log = Output(), list[str]()

        def read_output(stdout: IO[bytes]) -> None:
            with io.TextIOWrapper(stdout, "utf-8", "replace", newline="") as text:
                output.records.extend(read(text))

        def read_log(stderr: IO[bytes]) -> None:
            for line in stderr:
                log.append(self.table.reworded(line.decode(errors="replace").rstrip()))
                _logger.info("%s", log[-1])

        layout = "{desc}: {elapsed}{postfix}" if rows is None else None
        with (
            tqdm(
                desc=words[0],
                total=rows,
                unit="row",
                mininterval=1,
                bar_format=layout,
                disable=not self.progress,
            ) as bar,
            start([binary, *words, *self.table.flags(), *flags], subprocess.DEVNULL) as child,
            ThreadPoolExecutor(2) as pool,
        ):
            assert child.stdout and child.stderr
            readers: list[Future[None]] = []
            try:
                readers.append(pool.submit(read_output, child.stdout))
                readers.append(pool.submit(read_log, child.stderr))
                while wait(readers, _TICK_SECONDS).not_done:
                    # Until rows come, the log says what the wait is for, such as a download.
                    bar.set_postfix_str("" if output.records else "".join(log[-1:]), refresh=False)
                    bar.update(len(output.records) - bar.n)
                child.wait()
            except KeyboardInterrupt as interrupt:
                output.failure = interrupt
            finally:
                # Jet then stops between two rows, and the readers take what it has written.
                child.terminate()
            for reader in readers:
                reader.result()
            bar.set_postfix_str("", refresh=False)
            bar.update(len(output.records) - bar.n)
        if output.failure is None and child.returncode not in ORDINARY_EXITS:
            output.failure = explain_exit(child.returncode, log)
        for line in log:
            if line.startswith("warning: "):
                warnings.warn(line.removeprefix("warning: "), stacklevel=2)
            # Such as an accuracy below `--min-accuracy`.
            elif line.startswith("error: ") and output.failure is None:
                output.failure = JetError(line.removeprefix("error: "))
        return output


@contextmanager
def job_on(
    program: Program,
    columns: Columns,
    questions: Questions,
    *,
    shown: Sequence[Hashable],
    images: Sequence[Hashable] = (),
    profile: Profile | None = None,
    flags: Sequence[str] = (),
    progress: bool = True,
) -> Iterator[Job]:
    """Its files last as long as the block."""
    with TemporaryDirectory(prefix="jet-") as folder:
        if isinstance(profile, Learned):
            learned, profile = profile, Path(folder, "profile.json")
            learned.save(profile)
        flags = [*flags, *([f"--profile={os.fspath(profile)}"] if profile else [])]
        yield Job(program, Table(Path(folder), columns, shown, images), questions, flags, progress)
