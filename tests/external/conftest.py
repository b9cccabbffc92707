import pytest
from browser import browser, visit  # noqa: F401

pytest.register_assert_rewrite("support", "apidb")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
