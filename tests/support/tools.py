"""Programs that some tests need, and that a developer may not have."""

import os
import shutil
from pathlib import Path

import pytest


def require(program, prefix_variable=None):
    """Its path, in `$prefix_variable/bin` or on PATH. Without it the test skips, or fails if REQUIRE_TEST_TOOLS=1."""
    prefix = prefix_variable and os.environ.get(prefix_variable)
    if path := (prefix and shutil.which(program, path=Path(prefix, "bin"))) or shutil.which(program):
        return str(Path(path).absolute())
    reason = f"{program} is not on PATH" + (f" or in ${prefix_variable}/bin" if prefix_variable else "")
    if os.environ.get("REQUIRE_TEST_TOOLS") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
