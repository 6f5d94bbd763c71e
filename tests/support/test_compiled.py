"""The cache of compiled code follows what a kernel is made of, and nothing else."""

import importlib
import subprocess
import sys

import numba
import pytest

FILES = {
    "__init__.py": "",
    "inner.py": "SCALE = 2\n@compiled\ndef double(x):\n    return SCALE * x\n",
    "sizes.py": "OFFSET = 1\n",
    "other.py": "@compiled\ndef unused(x):\n    return x\n",
    "outer.py": (
        "from loops import inner, other\nfrom loops.sizes import OFFSET\n"
        "@compiled\ndef entry(x):\n    return later(x) + OFFSET\n"
        "@compiled\ndef later(x):\n    return inner.double(x)\n"
    ),
}

EDIT_AND_RUN = """
import importlib, pathlib, sys
def after(file, old, new):
    path = pathlib.Path("loops", file)
    path.write_text(path.read_text().replace(old, new))
    for name in [name for name in sys.modules if name.startswith("loops")]:
        del sys.modules[name]
    entry = importlib.import_module("loops.outer").entry
    print(entry(10), "loaded" if entry.stats.cache_hits else "compiled")
after("other.py", "", "")
after("other.py", "return x", "return -x")
after("inner.py", "SCALE * x", "SCALE * x * x")
after("sizes.py", "1", "5")
"""


@pytest.mark.slow
def test_a_kernel_is_rebuilt_when_a_callee_or_a_constant_changes_and_only_then(tmp_path, write):
    for name, source in FILES.items():
        write("from triplet_graph.support.compiled import compiled\n" + source, f"loops/{name}")
    child = subprocess.run(
        [sys.executable, "-B", "-c", EDIT_AND_RUN], capture_output=True, text=True, check=True
    )
    assert child.stdout.splitlines() == ["21 compiled", "21 loaded", "201 compiled", "205 compiled"]


def test_a_users_generated_function_still_compiles():
    importlib.import_module("triplet_graph.support.compiled")
    assert numba.njit(eval("lambda x: x + 1", {}))(1) == 2
