from django.apps import AppConfig
from django.db.models.signals import m2m_changed, post_migrate


class SiteConfig(AppConfig):
    name = "flyexpress.site"

    def ready(self) -> None:
        from django.contrib.auth.models import User

        from flyexpress.site.curators import admit_to_admin, grant_permissions

        post_migrate.connect(grant_permissions)
        m2m_changed.connect(admit_to_admin, sender=User.groups.through)
