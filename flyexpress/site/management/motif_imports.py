from flyexpress.site.management.console import ProductCommand


class MotifImports(ProductCommand):
    pass
