"""Engines and settings that are not this machine's: each works, or is refused with its remedy."""

import json
import os
import secrets
import socket
import struct
from types import SimpleNamespace

import pytest

from bnevals_core import NoSandboxError
from bnevals_core.isolation.backend import Launch
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.isolation.docker import images
from bnevals_core.isolation.docker.attached import Attached
from support.confined import containers_of
from support.engines import serving

only_docker = pytest.mark.parametrize("sandbox", ["docker"], indirect=True)


@pytest.fixture
def with_a_broken_helper(sandbox, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps({"credsStore": "absent-helper"}), "utf-8")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return choose_backend(sandbox)


@only_docker
def test_a_broken_credential_helper_does_not_stop_a_build(with_a_broken_helper):
    docker, name = with_a_broken_helper, f"bn-evals-test:{secrets.token_hex(4)}"
    image = images.built(docker.api, name, {"Dockerfile": f"FROM {docker.base['Id']}\nLABEL made=yes".encode()}, {})
    docker.api.remove_image(name)
    assert image["Config"]["Labels"]["made"] == "yes"


@only_docker
@pytest.mark.filterwarnings("ignore:docker-credential")
def test_a_broken_credential_helper_does_not_stop_a_pull(with_a_broken_helper):
    with serving({}) as (address, asked), pytest.raises(OSError, match="404"):
        images.pulled(with_a_broken_helper.api, f"{address}/node:22")
    assert asked


@only_docker
def test_an_engine_that_drops_the_memory_limit_is_refused(sandbox, monkeypatch):
    docker, made = choose_backend(sandbox), []
    create = docker.api.create_container

    def without_the_cgroup(image, host_config, **settings):
        made.append(create(image, host_config=host_config | {"Memory": 0, "MemorySwap": 0}, **settings))
        return made[0] | {"Warnings": ["Limitation discarded."]}

    monkeypatch.setattr(docker.api, "create_container", without_the_cgroup)
    with pytest.raises(NoSandboxError, match=r"cannot limit memory.*Limitation discarded"):
        docker.start(Launch(["node"]))
    assert made[0]["Id"] not in containers_of(os.getpid())


def test_ssh_without_paramiko_says_to_install_it(monkeypatch):
    monkeypatch.delattr("docker.api.client.SSHHTTPAdapter", raising=False)
    monkeypatch.setenv("DOCKER_HOST", "ssh://someone@127.0.0.1")
    with pytest.raises(NoSandboxError, match="Install paramiko"):
        choose_backend("docker")


class WindowsPipe:
    """As in the SDK, only `recv_into` keeps the time-out."""

    base_url = api_version = timeout = None

    def __init__(self, end):
        self.settimeout, self.recv_into = end.settimeout, end.recv_into

    def post(self, *_, **__):
        return SimpleNamespace(status_code=101, raw=SimpleNamespace(connection=SimpleNamespace(sock=self)))

    def recv(self, size):
        pytest.fail("this would wait for ever")


def test_reading_a_windows_pipe_times_out():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        attached = Attached(WindowsPipe(ours), "name")
        with pytest.raises(TimeoutError):
            attached.read(0.01)
        theirs.sendall(struct.pack(">BxxxL", 1, 2) + b"hi")
        assert attached.read(60) == b"hi"
