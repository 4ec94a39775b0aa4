import pytest

from tf1migrate.batch.errors import BatchError
from tf1migrate.batch.manifest import ManifestEntry, read


def entries(folder, data):
    (folder / "repos.txt").write_bytes(data)
    return read(folder / "repos.txt")


def test_comments_blank_lines_crlf_and_a_bom(tmp_path):
    data = b"\xef\xbb\xbfone\r\n\r\n  # all of them\r\ntwo\tv1.0  # old\r\nc#\r\none/\r\n"
    assert entries(tmp_path, data) == [
        ManifestEntry(f"{tmp_path}/one"),
        ManifestEntry(f"{tmp_path}/two", "v1.0"),
        ManifestEntry(f"{tmp_path}/c#"),
    ]


def test_paths_with_spaces(tmp_path):
    (tmp_path / "my model").mkdir()
    assert entries(tmp_path, b'my model\nmy model dev\n"not # here" v2 # why\n') == [
        ManifestEntry(f"{tmp_path}/my model"),
        ManifestEntry(f"{tmp_path}/my model", "dev"),
        ManifestEntry(f"{tmp_path}/not # here", "v2"),
    ]


@pytest.mark.parametrize("url", ["https://example.com/a/b.git", "git@example.com:a/b.git", "file:///srv/b"])
def test_urls_stay_as_they_are(tmp_path, url):
    assert entries(tmp_path, f"{url} main".encode()) == [ManifestEntry(url, "main")]


@pytest.mark.parametrize("line", ["--upload-pack=x", "-oProxyCommand=x:y", "ext::x", "$(x)"])
def test_what_is_no_url_is_a_path(tmp_path, line):
    assert entries(tmp_path, line.encode()) == [ManifestEntry(f"{tmp_path}/{line}")]


def test_names_are_plain_and_distinct():
    found = [
        ManifestEntry("/a/model"),
        ManifestEntry("/b/model"),
        ManifestEntry("/a/model", "v1"),
        ManifestEntry("file:///a/model.git"),
    ]
    assert len({entry.name for entry in found}) == 4
    assert {entry.name.rpartition("-")[0] for entry in found} == {"model"}
    assert ManifestEntry("file:///a/..").name.startswith("repository-")


@pytest.mark.parametrize("secret", ["token@", "me:pass@", "me:p@ss@", "me:p/ss@"])
def test_credentials_stay_out_of_names_and_titles(secret):
    entry, plain = ManifestEntry(f"https://{secret}example.com/a"), ManifestEntry("https://example.com/a")
    assert (entry.name, entry.title) == (plain.name, "https://example.com/a")


@pytest.mark.parametrize(
    ("data", "cause"),
    [("a".encode("utf-16"), "UTF-8"), ("a".encode("utf-16-le"), "UTF-8"), (b"# none\n", "no repository")],
)
def test_an_unusable_manifest_names_the_cause(tmp_path, data, cause):
    with pytest.raises(BatchError, match=cause):
        entries(tmp_path, data)


@pytest.mark.parametrize(
    ("source", "public"),
    [
        ("me:token@example.com/a", "example.com/a"),
        ("https://example.com/a.git?private_token=token", "https://example.com/a.git"),
        ("https://example.com:8443/a@b",) * 2,
        ("ssh://git@example.com:22/a",) * 2,
        ("git@example.com:team/a.git",) * 2,
    ],
)
def test_only_credentials_are_left_out(source, public):
    assert ManifestEntry(source).public_source == public
