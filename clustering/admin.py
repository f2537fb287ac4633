from django.contrib import admin

from clustering.models import Cluster, Member, Run, Tree
from flyexpress.catalog.admin.base import ReadOnlyAdmin

admin.site.register([Run, Tree, Cluster, Member], ReadOnlyAdmin)
