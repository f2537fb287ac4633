from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path, re_path
from django.views.decorators.http import require_safe

from flyexpress.site.routes import clusters, confocal, motifs
from flyexpress.site.views import (
    accounts,
    browse,
    catalog,
    compare,
    errors,
    images,
    maps,
    model,
    painting,
    results,
    review,
    timeline,
    uploads,
)

urlpatterns = [
    path("", require_safe(catalog.home), name="home"),
    path("find/", catalog.find, name="find"),
    path("suggest/", catalog.suggest, name="suggest"),
    path("genes/<int:pk>/", catalog.gene, name="gene"),
    path("terms/<int:pk>/", catalog.term, name="term"),
    re_path(r"^download/(?P<what>genes|ontology|bdgp)/$", catalog.download, name="download"),
    path("images/<int:pk>/", images.image, name="image"),
    path("images/<int:pk>/original", images.original, name="original"),
    path("images/<int:pk>/photograph", images.photograph, name="photograph"),
    path("images/<int:pk>/<slug:kind>", images.picture, name="picture"),
    path("genes/<int:pk>/across-time/", timeline.across_time, name="across-time"),
    path("paint/", painting.paint, name="paint"),
    path("enrichment/", results.enrichment, name="enrichment"),
    path("uploads/", uploads.add, name="add-upload"),
    path("uploads/<uuid:pk>/", uploads.upload, name="upload"),
    path("uploads/<uuid:pk>/delete/", uploads.delete, name="delete-upload"),
    path("maps/", maps.maps, name="maps"),
    path("maps/spot/", maps.spot, name="maps-spot"),
    path("compare/suggest/", compare.suggest, name="compare-suggest"),
    path("compare/", compare.compare, name="compare"),
    path("browse/", browse.stages, name="browse"),
    path("browse/anatomy/", browse.anatomy, name="browse-anatomy"),
    path("browse/anatomy/<int:pk>/branches/", browse.branches, name="browse-branches"),
    path("browse/anatomy/<int:pk>/genes/", browse.term_genes, name="browse-genes"),
    *clusters.pages,
    *motifs.pages,
    *confocal.pages,
    path("model/", model.model, name="model"),
    path("review/", review.queue, name="review"),
    path("review/<int:pk>/", review.decide, name="decide"),
    path(
        "signin/",
        accounts.limit_guesses(auth.LoginView.as_view(template_name="site/login.html")),
        name="login",
    ),
    path("signin/<str:token>/", accounts.sign_in, name="sign-in"),
    path("signout/", auth.LogoutView.as_view(), name="logout"),
    path("account/", accounts.account, name="account"),
    path("admin/login/", accounts.limit_guesses(admin.site.login)),
    path("admin/", admin.site.urls),
    path("api/v1/", include("flyexpress.site.api.urls")),
]
handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
