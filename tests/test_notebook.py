"""The tutorial notebook, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_it_runs_and_everything_shows_itself(tmp_path, tmp_path_factory):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/tutorial.ipynb", 4)
    resources = {"metadata": {"path": tmp_path}}
    # Sockets as files, so that nothing listens on a port.
    client = NotebookClient(notebook, timeout=900, startup_timeout=300, resources=resources)
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", str(tmp_path_factory.mktemp("k") / "s")
    client.execute(cleanup_kc=True)
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    results = [each.data for each in outputs if each.output_type == "execute_result"]
    assert len(results) == 8
    assert all({"text/html", "image/png"} & each.keys() for each in results)
    bars = [each.data["text/html"] for each in outputs if each.output_type == "display_data"]
    assert sum('<progress value="1.000">' in each for each in bars) == len(bars) == 2
