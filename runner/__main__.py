"""`python -m runner` is the `sweeplab` command."""

from runner.cli import main

if __name__ == "__main__":
    main()
