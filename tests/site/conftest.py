import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.authtoken.models import Token
from rest_framework.test import APIClient

from tests.embryos import encoded, simulated
from tests.imaging.scenes import photograph


@pytest.fixture(scope="session")
def gut_photograph():
    """A JPEG of the simulated embryo 33, a gut pattern, at an angle."""
    return encoded(photograph(simulated()[33].frame, seed=3, angle=20)[0], "JPEG")


@pytest.fixture
def gut_file(gut_photograph):
    return SimpleUploadedFile("my <b>embryo.jpg", gut_photograph)


@pytest.fixture
def program(curator):
    """A REST client with a curator's token."""
    return APIClient(HTTP_AUTHORIZATION=f"Token {Token.objects.create(user=curator).key}")
