"""Django's admin, with what curators use most at the top."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import SimpleAdminConfig
from django.http import HttpRequest

FIRST_MODELS = ["Image", "Collection", "Change", "Job", "GeneLabel", "Annotation", "ModelVersion"]


class CurationSite(admin.AdminSite):
    site_header = site_title = "FlyExpress"
    index_title = "Curation"
    enable_nav_sidebar = False  # the pictures need the room

    def get_urls(self) -> list[Any]:
        admin.autodiscover()  # here and not at start-up, which every command would wait for
        return super().get_urls()

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        places = {name: place - len(FIRST_MODELS) for place, name in enumerate(FIRST_MODELS)}
        for app in apps:
            app["models"].sort(key=lambda model: places.get(model["object_name"], 0))
        return sorted(apps, key=lambda app: (app["app_label"] != "catalog", app["app_label"] != "auth"))


class CurationConfig(SimpleAdminConfig):
    default_site = "flyexpress.site.admin_site.CurationSite"
