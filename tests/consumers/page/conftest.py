import pytest

from tests.consumers.page.site import Site


@pytest.fixture(scope="module")
def start_site(tmp_path_factory):
    started = []

    def start(*flags, **more):
        started.append(Site(tmp_path_factory.mktemp("site"), *flags, **more))
        return started[-1]

    yield start
    for site in started:
        site.close()
