import pytest
import simulated_gpu

import tt_opt


@pytest.fixture(autouse=True)
def enabled(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    simulated_gpu.use(80)
    tt_opt.enable()
    yield
    tt_opt.disable()
