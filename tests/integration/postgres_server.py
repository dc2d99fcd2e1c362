"""A temporary PostgreSQL server, which listens only on a socket in its own directory."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

SERVER_USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.


@contextmanager
def start_postgres():
    """Yield the environment variables with which a client connects."""
    pg_ctl = shutil.which("pg_ctl")
    assert pg_ctl, "pg_ctl is not on PATH; `make test-integration` installs it"
    with TemporaryDirectory() as directory:  # Other users cannot enter pytest's, and a socket's path must be short.
        if SERVER_USER:
            shutil.chown(directory, SERVER_USER)

        def run_pg_ctl(*arguments):
            command = [pg_ctl, "--silent", "--pgdata", Path(directory, "data"), *arguments]
            subprocess.run(command, cwd=directory, user=SERVER_USER, check=True)

        run_pg_ctl("initdb", "-o", "--username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync")
        run_pg_ctl("start", "--log", "server.log", "-o", f"-h '' -k {directory} -p 5432")
        try:
            yield {"PGHOST": directory, "PGPORT": "5432", "PGUSER": "postgres", "PGDATABASE": "postgres"}
        finally:
            run_pg_ctl("stop", "--mode", "immediate")
