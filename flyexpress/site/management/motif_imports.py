from flyexpress.site.management.console import ProductCommand


class MotifImports(ProductCommand):
    """Subcommands of `import`."""
