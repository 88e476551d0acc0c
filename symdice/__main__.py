"""``python -m symdice`` is the ``symdice`` command."""

import sys

from symdice.cli import main

if __name__ == "__main__":
    sys.exit(main())
