"""The setting for the examples in docstrings, which run as tests."""

import gymnasium
import pytest

import planshape


@pytest.fixture(autouse=True)
def doctest_setting(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
        doctest_namespace.update(planshape=planshape, gym=gymnasium)
