"""Run beside the embedded Postgres, to stop it if its last user is killed and so cannot."""

import sys
from pathlib import Path

from flyexpress.runtime.postgres import EmbeddedPostgres

if __name__ == "__main__":
    EmbeddedPostgres(Path(sys.argv[1])).stop_when_unused()
