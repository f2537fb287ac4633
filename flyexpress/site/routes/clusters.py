from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from flyexpress.site.api.clusters import ClusterRunViewSet, ClusterViewSet
from flyexpress.site.views import clusters

router = SimpleRouter()
router.register("cluster-runs", ClusterRunViewSet, "api-cluster-run")
router.register("clusters", ClusterViewSet, "api-cluster")

pages: list[URLPattern | URLResolver] = [
    path("clusters/", clusters.runs, name="clusters"),
    path("clusters/runs/<int:pk>/", clusters.run, name="cluster-run"),
    path("clusters/runs/<int:pk>/repeat/", clusters.repeat, name="cluster-run-repeat"),
    path("clusters/<int:pk>/", clusters.cluster, name="cluster"),
    path("clusters/<int:pk>/terms/", clusters.terms, name="cluster-terms"),
    path("clusters/<int:pk>/pattern/<str:stage_range>", clusters.pattern),
]
api: list[URLPattern | URLResolver] = [*router.urls]
