"""`python -m c45spark`."""

from .cli import main

raise SystemExit(main())
