from django.contrib import admin

from flyexpress.catalog.admin.base import ImageRowAdmin, thumbnail
from search.models import Pattern


@admin.register(Pattern)
class PatternAdmin(ImageRowAdmin):
    list_display = ["image", "frame", "masks_picture", "expression", "version"]
    fields = ["image", "frame", "masks_picture", "expression", "version"]
    list_filter = ["expression"]

    @admin.display(description="Masks")
    def masks_picture(self, pattern: Pattern) -> str:
        return thumbnail(pattern.image.pattern_url, str(pattern))
