import pyarrow as pa
import pyarrow.orc
import pytest

import physio_io


@pytest.fixture(autouse=True)
def enter_temp_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def people():
    """The table of people.orc, which pyarrow writes."""
    table = pa.table(
        {
            "id": [0, 1, 2, 3],
            "name": ["Ada", "a name of more than twelve bytes", None, "O'Neil"],
            "age": [36, 17, 52, None],
            "address": [{"city": "Oslo"}, {"city": "Lima"}, None, {"city": "Oslo"}],
            "tags": [["a", "b"], [], None, ["c"]],
        }
    )
    pyarrow.orc.write_table(table, "people.orc")
    return table


@pytest.fixture
def numbers():
    """The table of numbers.parquet, which is large enough to be decoded by worker threads."""
    table = pa.table({"number": pa.arange(0, 1_000_000)})
    physio_io.write(table, "numbers.parquet", group_rows=100_000, codec="none")
    return table
