from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from flyexpress.site.api.browse import AnatomyViewSet, StagesView
from flyexpress.site.api.compare import CompareView, OverlayView
from flyexpress.site.api.health import HealthView
from flyexpress.site.api.images import ImageViewSet
from flyexpress.site.api.jobs import JobViewSet
from flyexpress.site.api.maps import MapViewSet
from flyexpress.site.api.reference import GeneViewSet, TermViewSet
from flyexpress.site.api.search import AcrossTimeView, PaintedSearchView, SearchView, SuggestView
from flyexpress.site.routes import clusters, confocal, motifs

router = SimpleRouter()
router.register("images", ImageViewSet, "api-image")
router.register("genes", GeneViewSet, "api-gene")
router.register("terms", TermViewSet, "api-term")
router.register("maps", MapViewSet, "api-map")
router.register("anatomy", AnatomyViewSet, "api-anatomy")
router.register("jobs", JobViewSet, "api-job")

swagger = SpectacularSwaggerSplitView.as_view(url_name="api-schema")

urlpatterns = [
    path("", csp_update({"style-src": ["'self'", UNSAFE_INLINE]})(swagger), name="api-docs"),
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("health/", HealthView.as_view(), name="api-health"),
    path("search/", SearchView.as_view(), name="api-search"),
    path("search/painted/", PaintedSearchView.as_view()),
    path("genes/<int:id>/across-time/", AcrossTimeView.as_view()),
    path("suggestions/", SuggestView.as_view()),
    path("stages/", StagesView.as_view()),
    path("compare/", CompareView.as_view()),
    path("compare/overlay/", OverlayView.as_view(), name="api-overlay"),
    *clusters.api,
    *motifs.api,
    *confocal.api,
    *router.urls,
]
