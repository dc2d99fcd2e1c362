import pytest

from lexmill.sources.urls import redact_url


@pytest.mark.parametrize("password", ["12/secret", "/secret", "12?secret", "12#secret", "secret", "12/se@cret"])
def test_password_with_an_unescaped_delimiter_is_not_shown(password):
    redacted = redact_url(f"https://user:{password}@example.org/a.txt?key=1")
    assert redacted.endswith("..." if password[2] in "?#" else "example.org/a.txt")
    assert "cret" not in redacted and "user" not in redacted and "12" not in redacted


def test_at_sign_in_an_ordinary_path_is_kept():
    assert redact_url("https://example.org/package@1.0/a.txt") == "https://example.org/package@1.0/a.txt"
