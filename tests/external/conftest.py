import pytest

pytest.register_assert_rewrite("support", "apidb")

# These import `support`, so they must come after that.
from browser import browser, visit  # noqa: F401


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
