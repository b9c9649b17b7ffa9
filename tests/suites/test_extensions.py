"""Keys, signatures, archives and installs."""

import gzip
import hashlib
import io
import json
import tarfile

import pytest

from bnevals_core import RefusedError
from bnevals_core.suites import canonical
from bnevals_core.suites.errors import EvalError
from bnevals_core.suites.packages.files import pack, unpack
from bnevals_core.suites.packages.installs import Installs, install
from bnevals_core.suites.packages.package import Package, sign_package
from bnevals_core.suites.registry.index import read_index
from bnevals_core.support import signing
from support.packages import (
    ALICE,
    DATA,
    MALLORY,
    MANIFEST,
    case,
    in_process,
    make_package,
    suite_json,
    write_json,
    write_suite,
)

VECTORS = json.loads((DATA / "suite-signatures.json").read_bytes())


def succeeds(action):
    try:
        action()
    except EvalError:
        return False
    return True


@pytest.mark.parametrize("row", VECTORS["manifests"], ids=lambda row: row["note"][:30])
def test_manifests_verify_as_in_nimbus(row):
    assert hashlib.sha256(canonical.signed_bytes(row["manifest"])).hexdigest() == row["canonicalSha256"]
    assert signing.fingerprint(row["publicKey"]) == row["fingerprint"]
    package = Package.of({MANIFEST: json.dumps(row["manifest"]).encode()})
    assert succeeds(lambda: package.verify(row["publicKey"])) == row["valid"]


@pytest.mark.parametrize("row", VECTORS["indexes"], ids=lambda row: row["note"][:30])
def test_indexes_verify_as_in_nimbus(row, tmp_path):
    index = row["index"]
    assert hashlib.sha256(canonical.signed_bytes(index)).hexdigest() == row["canonicalSha256"]
    write_json(tmp_path / "index.json", index)
    assert succeeds(lambda: read_index(str(tmp_path), index["rootKey"])) == row["valid"]


def test_a_key_is_private_and_never_replaced_by_accident(tmp_path):
    path = tmp_path / "keys/mine"
    public = in_process("extension", "keygen", "--out", path).stdout.strip()
    assert (path.stat().st_mode & 0o777, path.stat().st_size) == (0o600, 45)
    assert in_process("extension", "keygen", "--out", path).returncode == 2
    assert signing.load_key(path).public == public
    assert signing.generate_key(path, force=True).public != public
    assert list(path.parent.iterdir()) == [path]


def test_from_scaffold_to_installed(tmp_path):
    package = tmp_path / "echo"
    public = in_process("extension", "keygen").stdout.strip()
    assert in_process("extension", "new", package, "--publisher", "alice").returncode == 0
    assert in_process("extension", "new", package).returncode == 2
    assert not (package / "evals").exists()
    write_suite(package, [case("echoes")])
    signed = in_process("extension", "sign", package)
    assert (signed.returncode, signed.stdout) == (0, "")
    assert list(json.loads((package / MANIFEST).read_bytes()))[-1] == "signature"
    assert "the code and the suites" in in_process("extension", "verify", package, "--publisher-key", public).stdout
    assert in_process("extension", "verify", package, "--publisher-key", MALLORY.public).returncode == 1
    assert suite_json("--package", package)["report"]["score"] == 100
    assert in_process("extension", "install", package).returncode == 0
    assert in_process("extension", "list").stdout.split()[:2] == ["alice/echo", "0.1.0"]
    assert in_process("extension", "remove", "alice/echo").returncode == 0
    assert list((tmp_path / "data/extensions").iterdir()) == []
    assert "ERR_EXTENSION_NOT_FOUND" in in_process("extension", "remove", "alice/echo").stderr


@pytest.mark.parametrize("name", ["dist/index.js", "dist/added.js", "evals/a.eval.json", "README.md"])
def test_the_signature_covers_every_file(tmp_path, name):
    package = make_package(tmp_path / "p", [case("a")], key=ALICE)
    Package.load(package).verify(ALICE.public)
    (package / name).write_bytes(b"changed")
    with pytest.raises(EvalError, match="SIGNATURE_INVALID: The code or the suites have changed"):
        Package.load(package).verify()
    manifest = json.loads((package / MANIFEST).read_bytes())
    del manifest["x-files-sha256"]
    write_json(package / MANIFEST, manifest)
    with pytest.raises(EvalError, match="SIGNATURE_INVALID"):
        Package.load(package).verify()


def test_signing_refuses_what_would_not_verify(tmp_path):
    for folder, cause in [
        (make_package(tmp_path / "anonymous"), "names no publisher"),
        (make_package(tmp_path / "theirs", key=MALLORY), "this key is"),
        (make_package(tmp_path / "fraction", publisher={"id": "alice"}, weight=0.5), "whole number"),
    ]:
        before = (folder / MANIFEST).read_bytes()
        with pytest.raises(EvalError, match=cause):
            sign_package(folder, ALICE)
        assert (folder / MANIFEST).read_bytes() == before


def archive(*members):
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        for name, kind in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "" if kind == tarfile.REGTYPE else "elsewhere"
            tar.addfile(member)
    return gzip.compress(plain.getvalue())


def claiming(size):
    member = tarfile.TarInfo("dist/big")
    member.size = size
    return gzip.compress(member.tobuf() + bytes(1024))


FILE = tarfile.REGTYPE
BAD_ARCHIVES = {
    "parent": (lambda: archive(("dist/../../x", FILE)), "outside"),
    "absolute": (lambda: archive(("/dist/x", FILE)), "outside"),
    "backslash": (lambda: archive(("dist/..\\..\\x", FILE)), "outside"),
    "symlink": (lambda: archive(("dist/x", tarfile.SYMTYPE)), "link"),
    "hard link": (lambda: archive(("dist/x", tarfile.LNKTYPE)), "link"),
    "pipe": (lambda: archive(("dist/x", tarfile.FIFOTYPE)), "special"),
    "twice": (lambda: archive(("dist/x", FILE), ("./dist/x", FILE)), "twice"),
    "file and folder": (lambda: archive(("dist/x", FILE), ("dist/x/y", FILE)), "both"),
    "many": (lambda: archive(*[(f"dist/{number}", FILE) for number in range(5001)]), "5000 entries"),
    "claims much": (lambda: claiming(2**40), "200 MiB"),
    "bomb": (lambda: gzip.compress(bytes(2**20)) * 4000, "200 MiB"),
    "cut short": (lambda: archive(("dist/x", FILE))[:40], "sound"),
    "not gzip": (lambda: b"PK\x03\x04", "sound"),
}


@pytest.mark.parametrize(("make", "cause"), BAD_ARCHIVES.values(), ids=BAD_ARCHIVES)
def test_a_bad_archive_is_refused(tmp_path, make, cause):
    (tmp_path / "p.tgz").write_bytes(make())
    with pytest.raises(EvalError, match=f"PACKAGE_INVALID: .*p.tgz: .*{cause}"):
        Package.load(tmp_path / "p.tgz")


def test_packing_is_repeatable_and_loses_nothing():
    files = {MANIFEST: b"{}", "dist/caf\u00e9/" + "x" * 200: b"1", "LICENSE": b""}
    assert unpack(pack(files)) == files
    assert pack(files) == pack(dict(reversed(files.items())))


def test_a_publisher_keeps_its_key_until_the_user_changes_it(tmp_path):
    first = install(Package.load(make_package(tmp_path / "a", key=ALICE)))
    impostor = Package.load(make_package(tmp_path / "b", key=MALLORY, id="alice/other"))
    with pytest.raises(EvalError, match="--publisher-key"):
        install(impostor)
    with pytest.raises(EvalError, match="Remove it first"):
        install(Package.load(make_package(tmp_path / "unsigned")))
    assert Installs.read().in_order() == [first]
    install(impostor, publisher_key=MALLORY.public)
    with pytest.raises(EvalError, match="RUN_UNVERIFIED"):
        Installs.read().open(first)


def test_an_id_never_becomes_a_path(tmp_path):
    record = install(Package.load(make_package(tmp_path / "a", id="../../escaped")))
    assert record.folder.resolve().parent == tmp_path / "data/extensions"


@pytest.mark.parametrize("content", [b'{"format": 2}', b'{"format": 1, "exten'])
def test_data_that_we_cannot_read_is_left_alone(tmp_path, content):
    ledger = write_json(tmp_path / "data/extensions.json", None)
    ledger.write_bytes(content)
    with pytest.raises(RefusedError, match="left as it is"):
        install(Package.load(make_package(tmp_path / "a")))
    assert ledger.read_bytes() == content


def test_a_public_key_is_not_taken_for_a_private_one(tmp_path):
    public = tmp_path / "root-key.pub"
    public.write_text(ALICE.public, encoding="utf-8")
    with pytest.raises(RefusedError, match="named like a public key"):
        signing.load_key(public)
    with pytest.raises(RefusedError, match="named like a public key"):
        signing.generate_key(public, force=True)


def test_a_name_that_no_disk_holds_is_refused_before_installing():
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("dist/" + "\u00e9" * 128))
    with pytest.raises(ValueError, match="too long"):
        unpack(gzip.compress(plain.getvalue()))
