import re
from pathlib import Path

import pyarrow as pa
import pyarrow.orc

WORKSPACE_ROOT = Path(__file__).parents[2]


def test_the_python_blocks_of_the_manual_run():
    pages = [WORKSPACE_ROOT / "README.md", *sorted(WORKSPACE_ROOT.glob("docs/*.md"))]
    planets = {"name": ["Venus", "Earth", "Mars"], "moons": [0, 1, 2], "distance": [0.7, 1, 1.5]}
    pyarrow.orc.write_table(pa.table(planets), "planets.orc")
    for page in pages:
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        variables = {}
        exec(compile("".join(blocks), page, "exec"), variables)  # noqa: S102
        if page.name == "python.md":
            assert variables["frame"].to_dict(as_series=False) == planets
            assert variables["totals"] == [(3,)]
