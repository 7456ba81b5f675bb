"""The secret in a review's address, which keeps the machine's other users out."""

import secrets

from hidec.io.atomic import replacing
from hidec.io.fetch import cache_folder


def own_secret() -> str:
    """It is kept for later reviews, so an open page outlasts a restart, and a browser that has had
    it once needs only the plain address."""
    path = cache_folder() / "review-secret"
    if not path.exists() or not path.read_text().strip():  # a blank token would let anyone in
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # the draft takes these permissions
        with replacing(path) as draft:
            draft.write_text(secrets.token_urlsafe(16))
    return path.read_text().strip()
