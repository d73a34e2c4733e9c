"""The notebook and the programs in the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JET_MODEL", "smollm2-135m:f16")
    return shutil.copytree(ROOT / "examples/guide", tmp_path / "guide")


def blocks(language):
    page = (ROOT / "docs/python.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def printed(program, folder):
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)


def test_the_notebook_goes_from_a_frame_to_a_confusion_matrix(folder):
    notebook = nbformat.read(folder / "classifier.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(*matrix.to_numpy().flat)"))
    NotebookClient(notebook, timeout=600).execute(cwd=folder)
    no, false_yes, false_no, yes = map(int, notebook.cells[-1].outputs[0].text.split())
    assert (no + false_yes, false_no + yes) == (30, 20)
    assert no > false_yes and yes > false_no


def test_the_programs_of_the_python_page_run(folder):
    assert "refund_answer" in printed("\n".join(blocks("python")), folder)
    assert (folder / "refund-profile.json").exists()


@pytest.mark.skipif(
    not os.environ.get("JET_LARGE_TESTS"), reason="downloads 5 GB; set JET_LARGE_TESTS"
)
def test_the_python_page_shows_what_its_first_program_prints(folder, monkeypatch):
    monkeypatch.delenv("JET_MODEL")
    found, shown = (it.split() for it in (printed(blocks("python")[0], folder), blocks("text")[0]))
    # Processors round differently.
    for word, wanted in zip(found, shown, strict=True):
        assert word == wanted or float(word) == pytest.approx(float(wanted), abs=0.05)
