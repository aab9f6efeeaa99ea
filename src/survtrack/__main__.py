import sys

from survtrack.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
