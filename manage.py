#!/usr/bin/env python
"""The same command as `flyexpress`, for a checkout."""

from flyexpress.command import main

if __name__ == "__main__":
    main()
