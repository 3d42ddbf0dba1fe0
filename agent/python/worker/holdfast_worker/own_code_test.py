import importlib
import importlib.machinery
import os
import sys

from holdfast_worker import own_code


def test_a_module_is_compiled_again_only_when_its_text_has_changed(tmp_path, monkeypatch):
    source = tmp_path / "sample/part.py"
    source.parent.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    compiled = []
    loaders = importlib.machinery.SourceFileLoader
    compile_source = loaders.source_to_code

    def counted(loader, text, path):
        compiled.append(path)
        return compile_source(loader, text, path)

    monkeypatch.setattr(loaders, "source_to_code", counted)

    def start(text):
        """Every version has the same size and time."""
        source.write_text(text)
        os.utime(source, (0, 0))
        with own_code.compiled_once(str(tmp_path), "sample"):
            importlib.import_module("sample.part")
        del sys.modules["sample"]
        return sys.modules.pop("sample.part").VALUE, len(compiled)

    assert [start(f"VALUE = {value}") for value in (1, 1, 2, 2)] == [(1, 1), (1, 1), (2, 2), (2, 2)]
    assert os.listdir(source.parent) == ["part.py"]
