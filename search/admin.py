from django.contrib import admin

from flyexpress.catalog.admin.base import ImageRowAdmin, thumbnail
from search.maps import admin as map_admin  # noqa: F401
from search.models import Pattern, Profile


@admin.register(Pattern)
class PatternAdmin(ImageRowAdmin):
    list_display = ["image", "frame", "masks_picture", "expression", "version"]
    fields = ["image", "frame", "masks_picture", "expression", "version"]
    list_filter = ["expression"]

    @admin.display(description="Masks")
    def masks_picture(self, pattern: Pattern) -> str:
        return thumbnail(pattern.image.pattern_url, str(pattern))


@admin.register(Profile)
class ProfileAdmin(ImageRowAdmin):
    list_display = ["image", "frame", "blob_picture", "blob_version", "eigen_version"]
    fields = ["image", "frame", "blob_picture", "blob_version", "eigen_version"]

    @admin.display(description="Blobs")
    def blob_picture(self, profile: Profile) -> str:
        return thumbnail(profile.image.picture_url("blobs"), str(profile))
