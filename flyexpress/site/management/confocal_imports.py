from flyexpress.site.management.console import ProductCommand


class ConfocalImports(ProductCommand):
    pass
