import sys

from convexdet.cli import main

if __name__ == "__main__":
    sys.exit(main())
