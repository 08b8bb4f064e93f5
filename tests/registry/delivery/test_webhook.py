import logging
import ssl
import threading

import pytest
import standardwebhooks
import trustme
from prometheus_client import generate_latest

from stillwatch.registry.delivery import destination, worker
from tests.support.receivers import add, delivering, flush, listed, raise_alerts, trial, until


async def test_the_standard_s_own_library_verifies_the_signature(registry, hook):
    secret = (await add(registry, "hook", hook.address)).secret
    other = (await add(registry, "other", hook.address)).secret
    await raise_alerts(registry, "ann", name="安")
    await flush(registry, "hook")
    ((path, headers, body),) = hook.requests
    event = standardwebhooks.Webhook(secret).verify(body, headers)
    assert (path, event["id"], event["type"]) == ("/hook", headers["webhook-id"], "alert.created")
    for key, signed in ((other, body), (secret, body.replace(b"ann", b"bob"))):
        with pytest.raises(standardwebhooks.WebhookVerificationError):
            standardwebhooks.Webhook(key).verify(signed, headers)


async def test_a_redirect_is_a_failure_and_is_not_followed(registry, webhooks):
    hook = webhooks(lambda event: 307).start()
    await add(registry, "hook", hook.address)
    assert "307 Temporary Redirect, and redirects are not" in await trial(registry, "hook")
    assert [path for path, _, _ in hook.requests] == ["/hook"]


async def test_a_receiver_that_never_answers_is_given_up_on(registry, webhooks, monkeypatch):
    monkeypatch.setattr(worker, "TIMEOUT_SECONDS", 0.3)
    answer = threading.Event()
    await add(registry, "hook", webhooks(lambda event: answer.wait(30) and 503).start().address)
    assert "no answer within" in await trial(registry, "hook")
    answer.set()


async def test_a_certificate_must_be_from_a_trusted_authority(
    registry, webhooks, monkeypatch, request
):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    hook = webhooks(tls=tls).start()
    await add(registry, "hook", hook.address)
    assert "certificate verify failed" in await trial(registry, "hook")
    request.addfinalizer(destination.tls_context.cache_clear)
    destination.tls_context.cache_clear()
    with authority.cert_pem.tempfile() as file:
        monkeypatch.setenv("SSL_CERT_FILE", file)
        assert await trial(registry, "hook") == ""
    assert [event["type"] for event in hook.taken] == ["receiver.tested"]


async def test_secrets_are_presented_but_in_no_reply_log_or_metric(registry, webhooks, caplog):
    caplog.set_level(logging.DEBUG, "stillwatch")
    hook = webhooks(lambda event: 401).start()
    address = hook.address.replace("//", "//site:hunter2@") + "/hunter3?token=hunter4"
    added = await add(registry, "hook", address)
    await raise_alerts(registry, "ann")
    async with delivering(registry):
        await until(lambda: any(each.message == "a delivery failed" for each in caplog.records))
        await until(lambda: b'backlog{receiver="hook"} 1.0' in generate_latest())
    path, headers, _ = hook.requests[0]
    assert (path, headers["Authorization"]) == (
        "/hook/hunter3?token=hunter4",
        "Basic c2l0ZTpodW50ZXIy",
    )
    said = [added.receiver, await listed(registry), await trial(registry, "hook")]
    everything = str([*said, *map(vars, caplog.records), generate_latest()])
    assert "401 Unauthorized" in everything
    assert "hunter" not in everything
    assert added.secret[6:] not in everything
