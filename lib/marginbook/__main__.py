"""``python -m marginbook`` is the ``marginbook`` command."""

from marginbook.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
