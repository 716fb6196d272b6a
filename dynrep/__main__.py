"""`python -m dynrep` is the `dynrep` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="dynrep")
