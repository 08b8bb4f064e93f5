"""Making a site with release 0.1.0, faults and all."""

import os
import subprocess

from tests.support.releases import installed
from tests.support.sites import variables


def run_first_release(home, *arguments):
    command = [installed("0.1.0"), *map(str, arguments)]
    subprocess.run(command, env=os.environ | variables(home), check=True, cwd="/")
