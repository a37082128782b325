import importlib

from hiddenranks.agents.bundle import Bundle

SOURCES = {
    "b_net": "import json, numpy, b_blocks, b_package\ndef later():\n    from b_lazy import x",
    "b_blocks": "import b_net",
    "b_lazy": "x = 1",
    "b_unrelated": "",
}


def test_a_module_brings_the_users_single_files_that_it_imports(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    (tmp_path / "b_package").mkdir()
    (tmp_path / "b_package" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("b_net")
    sent, copies, run = Bundle(), Bundle(), tmp_path / "run"
    sent.add_class("b_net:Net")
    assert sorted(sent.modules) == ["b_blocks.py", "b_lazy.py", "b_net.py"]

    run.mkdir()
    sent.keep_modules(run)
    (run / "modules" / "b_planted.py").touch()
    copies.add_copy("b_net:Net", run)
    assert copies.modules == sent.modules
