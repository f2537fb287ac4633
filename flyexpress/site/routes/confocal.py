from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from flyexpress.site.api.confocal import AgeView, EmbryoViewSet, MeanProfilesView
from flyexpress.site.views import confocal

router = SimpleRouter()
router.register("confocal", EmbryoViewSet, "api-confocal")

pages: list[URLPattern | URLResolver] = [
    path("confocal/", confocal.upload, name="confocal"),
    path("confocal/embryos/", confocal.embryos, name="confocal-embryos"),
    path("confocal/embryos/<int:pk>/", confocal.embryo, name="confocal-embryo"),
]
api: list[URLPattern | URLResolver] = [
    path("age/", AgeView.as_view()),
    path("genes/<int:id>/confocal-profiles/", MeanProfilesView.as_view()),
    *router.urls,
]
