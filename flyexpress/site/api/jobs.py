from typing import Any

from rest_framework.permissions import IsAuthenticated
from rest_framework.viewsets import ReadOnlyModelViewSet

from flyexpress.catalog.models import Job
from flyexpress.site.api.serializers import JobSerializer


class JobViewSet(ReadOnlyModelViewSet[Job]):
    """Background work. A curator sees every job, and other users their own."""

    serializer_class = JobSerializer
    permission_classes = [IsAuthenticated]
    queryset = Job.objects.defer("parameters")

    def get_queryset(self) -> Any:
        jobs = super().get_queryset()
        return (
            jobs if self.request.user.has_perm("catalog.view_job") else jobs.filter(user=self.request.user.pk)
        )
