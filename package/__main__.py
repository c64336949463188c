"""`python -m faultsweep`, the same as the `faultsweep` command."""

from .cli.main import main  # pyright: ignore[reportMissingImports] (cli/ joins this package when installed)

raise SystemExit(main())
