from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from flyexpress.site.api.motifs import MotifSetViewSet, MotifViewSet, RegionSetsView, SequencesView
from flyexpress.site.views import motifs, sequences

router = SimpleRouter()
router.register("motifs", MotifViewSet, "api-motif")
router.register("motif-sets", MotifSetViewSet, "api-motif-set")

pages: list[URLPattern | URLResolver] = [
    path("sequences/", sequences.sequences, name="sequences"),
    path("motifs/", motifs.motifs, name="motifs"),
    path("motifs/find/", motifs.find, name="find-motifs"),
    path("motifs/sets/<int:pk>/", motifs.motif_set, name="motif-set"),
    path("motifs/<int:pk>/", motifs.motif, name="motif"),
    path("motifs/<int:pk>/scan/", motifs.scan, name="motif-scan"),
    path("motifs/<int:pk>/scan/start/", motifs.start_scan, name="start-motif-scan"),
]
api: list[URLPattern | URLResolver] = [
    path("sequences/", SequencesView.as_view(), name="api-sequences"),
    path("sequence-sets/", RegionSetsView.as_view()),
    *router.urls,
]
