"""`python -m experiments` is the `gamesolvers` command."""

from experiments.cli import main

if __name__ == "__main__":
    main()
