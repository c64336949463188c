import os
import subprocess
import sys

import pytest

MISSED = """
import sys
from faultsweep.cli import info, main
from faultsweep.cli.console import show
info.run = lambda args: show(args, None, "under the threshold") or 1
sys.exit(main.main(["info", "anything"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX pipe")
def test_a_closed_pipe_does_not_hide_a_missed_threshold():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-c", MISSED], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")
