from contextlib import closing

import pytest

from tests.oxyloop.page.support import Service, serving


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        closing(Service(tmp_path_factory.mktemp("home"))) as service,
        serving("page", "--config", service.config) as url,
    ):
        yield service, url


@pytest.fixture
def service(site):
    site[0].reset()
    return site[0]


@pytest.fixture
def url(site):
    return site[1]
