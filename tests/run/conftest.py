import pytest


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(rows, name="new.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        rows.to_csv(name, index=False)
        return name

    return save
