"""`python -m lazyfire run`: the user's own files get lazyfire for NumPy, and packages do not."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys, pickle
import numpy as np, numpy.linalg
from numpy import fft
from numpy.polynomial.chebyshev import chebval
from numpy.random import default_rng
import helper, installed

def main():
    kinds = np.ones(1), numpy.linalg.inv(np.eye(1)), fft.fft([1]), chebval([1], [1])
    kinds += (default_rng(0).random(1),)
    print(*{type(x).__module__ for x in kinds}, helper.np.__name__, installed.np.__name__)
    print(__name__, sys.argv[1:], np.__version__ == installed.np.__version__)
    pickle.loads(pickle.dumps((main, installed.np.ones(2))))
    sys.exit(int(np.arange(3).sum()))

if __name__ == "__main__":
    main()
"""


@pytest.fixture
def launch(tmp_path):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    (packages / "installed.py").write_text("import numpy as np")
    (tmp_path / "helper.py").write_text("import numpy as np")
    (tmp_path / "program.py").write_text(PROGRAM)
    path = os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))
    return lambda *words: subprocess.run(
        [sys.executable, "-m", "lazyfire", *words],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "command", ["run program.py", "run -m program", "profile --replace-numpy program.py"]
)
def test_an_unedited_program(launch, command):
    done = launch(*command.split(), "-m", "--mode", "x")
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.splitlines()[:2] == [
        "lazyfire lazyfire numpy",
        "__main__ ['-m', '--mode', 'x'] True",
    ]
    assert ("numpy.polynomial.chebyshev.chebval" in done.stdout) == command.startswith("profile")


def test_profile_leaves_numpy_alone_unless_asked(launch):
    assert launch("profile", "program.py").stdout.startswith("numpy numpy numpy")


def test_a_missing_program(launch):
    assert "there is no script 'absent.py'" in launch("run", "absent.py").stderr
    assert "No module named absent" in launch("run", "-m", "absent").stderr
