from flyexpress.site.management.console import ProductCommand


class ConfocalImports(ProductCommand):
    """Subcommands of `import`."""
