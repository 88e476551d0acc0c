"""Run every notebook. `python -m tests.test_notebooks [FILE...]` also saves the new outputs."""

import json
import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
LARGEST = 250_000  # bytes
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


@contextmanager
def running_kernel():
    # With no folders to search, the only kernel is the one for this very Python.
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    manager.start_kernel(cwd=ROOT / "notebooks", env=environment | {"PYTHONPATH": str(ROOT)})
    try:
        yield manager
    finally:
        manager.shutdown_kernel(now=True)


def run(path, manager):
    """Run a notebook in an emptied namespace. Sharing a kernel saves its start-up each time."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=manager, timeout=120, record_timing=False)
    try:
        client.execute()
    finally:
        if client.kc is not None:
            client.kc.stop_channels()
    del notebook.cells[0]
    return notebook


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def complaints(notebook):
    """Return errors and warnings, including those of a display, which stop no cell."""
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    return [out for out in outputs if out.output_type == "error" or out.get("name") == "stderr"]


@pytest.fixture(scope="module")
def kernel():
    with running_kernel() as manager:
        yield manager


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, kernel):
    assert [out for out in complaints(run(path, kernel)) if out.output_type == "error"] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_saved_fit_to_read(path):
    notebook = nbformat.read(path, as_version=4)
    cells = code_cells(notebook)
    assert path.stat().st_size < LARGEST
    assert all(cell.execution_count for cell in cells)
    assert any(cell.outputs for cell in cells)
    assert any("assert " in cell.source for cell in cells)
    assert complaints(notebook) == []
    assert not re.search(r"/(home|Users|tmp|root)/\w|site-packages", json.dumps(notebook))


def refresh(paths):
    with running_kernel() as manager:
        for path in paths:
            notebook = run(path, manager)
            notebook.metadata = nbformat.from_dict(METADATA)
            for number, cell in enumerate(code_cells(notebook), 1):
                for part in (cell, *cell.outputs):
                    if "execution_count" in part:
                        part.execution_count = number
            nbformat.write(notebook, path)


if __name__ == "__main__":
    refresh(sys.argv[1:] or NOTEBOOKS)
