import sys

from .app import start

if __name__ == "__main__":
    sys.exit(start())
