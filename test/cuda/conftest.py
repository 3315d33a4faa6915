import pytest

import lazyfire as lf


@pytest.fixture(autouse=True)
def fused_at_first_use():
    lf.init(compile="always")
