from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.catalog.models import Collection
from search.maps.models import Map, MapBasis, MapNotice

admin.site.register([MapBasis, MapNotice], ReadOnlyAdmin)


@admin.register(Map)
class MapAdmin(ReadOnlyAdmin):
    list_display = ["period", "level", "view", "stain", "genotype", "assay", "genes", "images", "built"]
    list_filter = ["level", "view", "stain"]
    search_fields = ["period", "genotype", "assay"]
    ordering = ["level", "first_moment", "period"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Map]:
        visible = list(Collection.objects.visible_to(request.user).values_list("pk", flat=True))
        maps = super().get_queryset(request).filter(collections__contained_by=visible)
        return maps.defer("counts", "members", "gene_masks")
