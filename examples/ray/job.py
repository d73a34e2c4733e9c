"""Answer the same questions about every row of JSONL or Parquet data, with one Jet per Ray actor.

Flags not listed here go to `jet judge`. This is one file so that Ray can send it to a cluster.
"""

import argparse
import codecs
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from jet_client import Jet, ProcessError, Request, RequestError, Response, StartError

# Ray reads these on import. Despite its name, the last keeps a local Ray on loopback everywhere.
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
if not any(word.startswith("--address") for word in sys.argv):
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import pyarrow
import ray
import ray.data
from ray.data.datasource import FileBasedDatasource
from ray.exceptions import RayError, RayTaskError

_SOME_ROWS_FAILED = 1
_JOB_FAILED = 2
_LABEL_COLUMNS = ("label", "labels", "gold", "ground_truth", "expected")


def to_request(record: Mapping[str, Any], arguments: argparse.Namespace) -> Request | RequestError:
    """Turn a row into a request, or say why it cannot be one."""
    row_id, is_parquet = None, arguments.input_format == "parquet"
    # Dates and decimals become text.
    line = json.dumps(record, default=str).encode() if is_parquet else record["line"]
    text = line.decode(errors="replace")
    try:
        row = json.loads(line.decode(), parse_constant=lambda _: None)
        if not isinstance(row, dict):
            return RequestError("invalid_request", f"a row must be an object: {text[:80]}")
        row_id = row.pop(arguments.id_column)
        names = arguments.columns or [name for name in row if name.lower() not in _LABEL_COLUMNS]
        state = {name: row[name] for name in names}
    except ValueError as error:
        return RequestError("invalid_json", f"{error}, in the row {text[:80]}")
    except KeyError as error:
        return RequestError("invalid_request", f"no column {error} in {text[:80]}", row_id)
    # A lone column reads best without its name.
    shown = next(iter(state.values())) if len(state) == 1 and not arguments.shows_names else state
    return {"request_id": row_id, "state": shown, "questions": arguments.questions}


def split_lines(data: bytes) -> list[bytes]:
    """Return a file's lines that are not blank. As in Jet, only CR and LF end one."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    lines = (line.removeprefix(codecs.BOM_UTF8) for line in data.splitlines())
    return [line for line in lines if line.strip()]


class Lines(FileBasedDatasource):  # type: ignore[misc, unused-ignore]
    """Ray's text reader also splits at U+2028 and its kin, which a JSON string may hold."""

    def _read_stream(self, f: Any, path: str) -> Iterator[Any]:
        # They stay bytes, so that one which is not UTF-8 fails alone.
        lines = pyarrow.array(split_lines(f.readall()), pyarrow.large_binary())
        yield pyarrow.table({"line": lines})


class Judge:
    """An actor. Ray restarts it if it dies, and gives it the unfinished batch again."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._flags = arguments, list(arguments.jet_flags)
        if arguments.profile_text:
            # The file that the user named may be on another machine.
            self._folder = tempfile.TemporaryDirectory()
            profile = Path(self._folder.name) / "profile.json"
            profile.write_bytes(arguments.profile_text)
            self._flags += ["--profile", str(profile)]
        self._jet = Jet(flags=self._flags)

    def __call__(self, batch: Any) -> dict[str, list[str] | list[bool]]:
        """Answer a table of rows."""
        rows = [to_request(record, self._arguments) for record in batch.to_pylist()]
        answered = iter(self._decide([row for row in rows if not isinstance(row, RequestError)]))
        outcomes = [row if isinstance(row, RequestError) else next(answered) for row in rows]
        return {
            "line": [_line(outcome) for outcome in outcomes],
            "failed": [isinstance(outcome, RequestError) for outcome in outcomes],
        }

    def _decide(self, requests: Sequence[Request]) -> list[Response | RequestError]:
        try:
            return self._jet.decide_batch(requests)
        except StartError:
            raise
        except ProcessError:
            # Ray cannot see Jet die. A second death on the same rows fails the job.
            self._jet = Jet(flags=self._flags)
            return self._jet.decide_batch(requests)


def _line(outcome: Response | RequestError) -> str:
    if isinstance(outcome, RequestError):
        error = {"code": outcome.code, "message": outcome.message}
        return json.dumps({"request_id": outcome.request_id, "error": error})
    return json.dumps(outcome)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("examples/ray/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--input", required=True, help="a file or folder that every node can read")
    add("--input-format", choices=["jsonl", "parquet"], help="default: by the extension")
    add("--questions", type=Path, help="a JSON object of questions, by id (default: the profile's)")
    add("--profile", "--calibration", type=Path, help="a profile or saved head on this machine")
    add("--output", required=True, type=Path, help="a JSONL file on this machine")
    add("--overwrite", action="store_true", help="replace an output that is not empty")
    add("--id-column", default="id", help="default: %(default)s")
    add("--columns", type=lambda text: text.split(","), help="A,B (default: not id or labels)")
    add("--address", help="of a Ray cluster (default: start a local Ray)")
    add("--actors", type=_positive, default=2, help="default: %(default)s")
    add("--threads", type=_positive, default=1, help="CPUs per actor (default: %(default)s)")
    add("--gpus-per-actor", type=float, default=0, help="may be a fraction (default: 0)")
    add("--batch-rows", type=_positive, default=64, help="default: %(default)s")
    arguments, jet_flags = parser.parse_known_args()
    try:
        arguments.profile_text = arguments.profile and arguments.profile.read_bytes()
        profile = dict(json.loads(arguments.profile_text)) if arguments.profile else {}
    except (OSError, TypeError, ValueError) as error:
        parser.error(f"cannot read the profile {arguments.profile}: {error}")
    if arguments.questions is None and "asked" not in profile:
        parser.error("give --questions, or a --profile that has some")
    try:
        given = arguments.questions
        questions = json.loads(given.read_bytes()) if given else profile["asked"]
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the questions in {arguments.questions}: {error}")
    # A head must see a row as it did when it was fitted. A list means that it saw the names too.
    fitted = profile.get("columns")
    arguments.shows_names = isinstance(fitted, list)
    if fitted and fitted != "input" and not arguments.columns:
        lone = fitted["field"] if isinstance(fitted, dict) else fitted
        arguments.columns = fitted if arguments.shows_names else [lone]
    if "://" not in arguments.input:
        arguments.input = str(Path(arguments.input).resolve())
        if arguments.address is None and not Path(arguments.input).exists():
            parser.error(f"there is no input at {arguments.input}")
    read = [path.resolve() for path in (arguments.questions, arguments.profile) if path]
    if arguments.output.resolve() in (Path(arguments.input), *read):
        parser.error("--output must not be the input, the questions or the profile")
    if arguments.output.is_file() and arguments.output.stat().st_size and not arguments.overwrite:
        parser.error(f"{arguments.output} exists: give --overwrite, or another --output")
    arguments.input_format = arguments.input_format or Path(arguments.input).suffix.lower()[1:]
    if arguments.input_format not in ("jsonl", "parquet"):
        parser.error(f"cannot tell the format of {arguments.input}: give --input-format")
    arguments.questions = questions
    arguments.jet_flags = ["--threads", str(arguments.threads), *jet_flags]
    return arguments


def _connect(arguments: argparse.Namespace) -> None:
    if arguments.address is not None:
        ray.init(arguments.address)
        return
    # With the dashboard and usage statistics off, Ray still starts the dashboard's process, which
    # asks cloud metadata addresses where it is running. No setting stops that.
    with mock.patch("ray._private.node.Node.start_api_server"):
        # Reading needs a CPU slot that no actor holds.
        slots = arguments.actors * arguments.threads + 1
        ray.init("local", num_cpus=slots, include_dashboard=False)
    needed, present = arguments.actors * arguments.gpus_per_actor, ray.cluster_resources()
    if needed > present.get("GPU", 0):
        raise OSError(f"the actors need {needed:g} GPUs; this machine has {present.get('GPU', 0)}")


def _answers(arguments: argparse.Namespace) -> ray.data.Dataset:
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    if arguments.input_format == "parquet":
        rows = ray.data.read_parquet(arguments.input)
    else:
        # Ray's JSON reader would guess types, and show the model something other than the row.
        rows = ray.data.read_datasource(Lines(arguments.input))
    # A small file is one block, which would all go to one actor.
    return rows.repartition(target_num_rows_per_block=arguments.batch_rows).map_batches(
        Judge,
        fn_constructor_args=[arguments],
        compute=ray.data.ActorPoolStrategy(size=arguments.actors),
        batch_size=arguments.batch_rows,
        batch_format="pyarrow",
        num_cpus=arguments.threads,
        num_gpus=arguments.gpus_per_actor,
    )


def main() -> int:
    """Run the job, and return its exit status."""
    arguments = _parse_arguments()
    partial = arguments.output.with_name(arguments.output.name + ".partial")
    rows = failed = 0
    try:
        with partial.open("w", buffering=1) as output:
            _connect(arguments)
            for row in _answers(arguments).iter_rows():
                print(row["line"], file=output)
                rows += 1
                failed += row["failed"]
        partial.replace(arguments.output)
    except (OSError, RayError) as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        print(f"error: {cause}", file=sys.stderr)
        return _JOB_FAILED
    print(f"Wrote {rows} rows to {arguments.output}; {failed} failed", file=sys.stderr)
    return _SOME_ROWS_FAILED if failed else 0


if __name__ == "__main__":
    sys.exit(main())
