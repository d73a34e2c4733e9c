"""The client's methods for frames.

They import their libraries when called, so a program that only sends requests needs none.
"""

import json
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, cast

from ._learned import Learned
from ._process import Program, words

if TYPE_CHECKING:
    from ._workflows import Job

#: A text is one yes-or-no question, whose id is `q`.
Questions = str | Mapping[str, Mapping[str, object]]
#: The column that has the labels, or one for each question's id.
Labels = Hashable | Mapping[str, Hashable]
Profile = Learned | str | os.PathLike[str]
Frame = TypeVar("Frame")


class Options(TypedDict, total=False):
    """What every call on a frame takes."""

    #: Those that the model sees; by default all that do not look like labels.
    columns: Sequence[Hashable] | None
    #: Columns of images' paths. Pillow's images, pixels and the bytes of files need no naming.
    images: Sequence[Hashable] | None
    profile: Profile | None
    #: Further words for the command, such as `["--review"]`.
    flags: Sequence[str]
    #: Whether a bar is shown, as it is by default.
    progress: bool


class FrameMethods:
    def _program_for_frame(self) -> Program:
        raise NotImplementedError

    def judge(
        self, frame: Frame, questions: Questions | None = None, **options: Unpack[Options]
    ) -> Frame:
        """Return a copy of a pandas, Polars or Arrow frame, with the columns that a table gets.

        A row that fails has its `error`. So has each row that an interrupt leaves unjudged.
        """
        from ._frames import judge

        asked = _asked(questions, options)
        each = [{"type": "noul"}] if isinstance(asked, str) else asked.values()
        with self._job(frame, asked, options) as job:
            return cast(Frame, judge(frame, job, [str(it.get("type")).lower() for it in each]))

    def evaluate(
        self,
        frame: Any,
        questions: Questions | None = None,
        *,
        labels: Labels = None,
        **options: Unpack[Options],
    ) -> dict[str, Any]:
        """Return what `jet eval --json` prints. Labels default to columns named as the ids."""
        asked = _asked(questions, options)
        with self._job(frame, asked, options, _named(labels), _label_names(asked)) as job:
            return job.evaluate(labels)

    def learn(
        self, frame: Any, questions: Questions, *, labels: Labels = None, **options: Unpack[Options]
    ) -> Learned:
        """Learn from the rows that have labels, as `jet learn` does."""
        asked = _asked(questions, options)
        with self._job(frame, asked, options, _named(labels), _label_names(asked)) as job:
            return job.learn(labels)

    def estimate(
        self,
        frame: Any,
        questions: Questions | None = None,
        *,
        labels: Labels = None,
        group_by: Hashable = None,
        margin: float | None = None,
        **options: Unpack[Options],
    ) -> dict[str, Any]:
        """Return what `jet estimate --json` prints. Any labels must be a random sample's."""
        asked = _asked(questions, options)
        if margin is not None:
            options["flags"] = [*words(options.get("flags", ())), f"--margin={margin}"]
        wanted = _named(labels) + _named(group_by)
        with self._job(frame, asked, options, wanted, _label_names(asked)) as job:
            return job.estimate(labels, group_by)

    def _job(
        self,
        frame: Any,
        questions: Questions,
        options: Options,
        wanted: Iterable[Hashable] = (),
        optional: Iterable[Hashable] = (),
    ) -> "AbstractContextManager[Job]":
        """Beside the model's columns, it has the `wanted` ones and any of the `optional`."""
        from ._frames import columns_of
        from ._workflows import job_on

        for name in options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        shown, images = _listed(options.get("columns")), _listed(options.get("images"))
        chooses = options.get("columns") is not None
        if chooses and not shown and not images:
            raise ValueError("columns is empty, so there is nothing to judge")
        columns = columns_of(
            frame, [*shown, *images, *wanted], optional=optional if chooses else None
        )
        return job_on(
            self._program_for_frame(),
            columns,
            questions,
            shown=shown,
            images=images,
            profile=options.get("profile"),
            flags=words(options.get("flags", ())),
            progress=options.get("progress", True),
        )


def _asked(questions: Questions | None, options: Options) -> Questions:
    if questions is None and (profile := options.get("profile")):
        text = profile.profile if isinstance(profile, Learned) else Path(profile).read_bytes()
        questions = json.loads(text).get("asked")
    if isinstance(questions, Mapping) and isinstance(questions.get("type"), str):
        return {"q": questions}
    is_by_id = isinstance(questions, Mapping) and all(
        isinstance(it, Mapping) for it in questions.values()
    )
    if not questions or not (is_by_id or isinstance(questions, str)):
        raise TypeError('give the questions by id, as in {"late": noul("Is it late?")}')
    return questions


def _label_names(questions: Questions) -> list[Hashable]:
    """The names by which Jet knows columns of labels."""
    return ["expected", *([] if isinstance(questions, str) else questions)]


def _named(labels: Labels) -> list[Hashable]:
    if not isinstance(labels, Mapping | Hashable) or getattr(labels, "ndim", 0) > 0:
        raise TypeError(f"expected the name of a column, not {type(labels).__name__}")
    return (
        list(labels.values()) if isinstance(labels, Mapping) else [] if labels is None else [labels]
    )


def _listed(names: Sequence[Hashable] | None) -> list[Hashable]:
    return _named(names) if names is None or isinstance(names, str | int) else list(names)
